"""From counts to seconds, and from there to a verdict on a reported number.

reported                        the numbers, and their bands
study                           what a model may know, and what it must give
prices, machine, fit            sums, queues and bottlenecks, and solving for their constants
verdicts, flat_line             the scores, and a rival that knows nothing
sensitivity                     the same models under other assumptions
jobs                            the runs at the original size, and their record
campaign, workers, resources    getting those done, with the cores and the memory that there are
"""
