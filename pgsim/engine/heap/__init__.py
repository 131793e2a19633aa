"""Pages of tuples, with no knowledge of any index.

heap, visibility_map    the file, and which of its pages everybody can see
chains, prune           following a row's versions, and freeing the dead ones
logged                  what each change puts in the log
shortcuts               tuning, which changes no result
"""
