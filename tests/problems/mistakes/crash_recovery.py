def StageACrash(problem):
    """As if an open transaction's rows reached the disk unasked."""
    return f"BEGIN; INSERT INTO t SELECT generate_series(1, {problem.stolen})", "What writes"


def Distance(problem):
    return 20, "another image"
