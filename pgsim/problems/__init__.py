"""The exercises: problems that differ from student to student, and the checks on their answers.

student    who is asking
posed      a problem as they hold it
problem    what every problem has: a seed, a statement, hints and a verdict
kinds      predict, diagnose, construct, tune, and write the mechanism
wording    what to say of an answer of the wrong type, length or name
sealed     a problem in a handed-out copy, whose check does not give the answer away
remote     what handing out and marking call, inside their kernels
bank/      the problems themselves, a module for each lesson

No answer is stored anywhere. The engine works it out, each time that one is checked.
"""

from pgsim.problems.kinds import Construction, Diagnosis, Mechanism, Prediction, Tuning
from pgsim.problems.problem import Dice
from pgsim.problems.student import Student

__all__ = ["Construction", "Diagnosis", "Dice", "Mechanism", "Prediction", "Student", "Tuning"]
