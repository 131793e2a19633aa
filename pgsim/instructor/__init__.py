"""Handing assignments out and marking them, on top of nbgrader. Students need none of this.

The class      roster, with exports (Canvas's and Moodle's) and names
Handing out    handouts is `pgsim assign`. It uses assignments, salts, dealing and redaction
Whose it is    inbox finds the files, owners and senders place them, and sorting makes the rows
What counts    receiving keeps every file, choosing picks one, and submission reads it
Marking        batch is `pgsim grade`. marking runs one notebook, and judge gives the verdicts
Running code   kernel, kernel_folder, kernel_process, confinement, installation and process_tree
Results        results and ledger store them. grades, feedback, outputs and uploads show them
"""
