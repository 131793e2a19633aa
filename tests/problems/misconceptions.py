"""Ways to get a worked function wrong, or to write it differently, that no one small slip gives.

A wrong one is a list of changes to the worked solution: what is there, and what is put instead.
"""

WRONG = {
    "Layout": {
        "a bitmap in every row": ["any(value is None for _, value in row)", "True"],
        "a bitmap of one byte": ["(len(row) + 7) // 8", "1"],
        "a bitmap of at most two bytes": ["(len(row) + 7) // 8", "1 + (len(row) > 8)"],
        "a byte too many for eight": ["(len(row) + 7) // 8", "len(row) // 8 + 1"],
        "a bit for each NULL": ["(len(row) + 7)", "(sum(v is None for _, v in row) + 7)"],
        "only the first can be NULL": ["for _, value in row)", "for _, value in row[:1])"],
        "the last cannot be NULL": ["for _, value in row)", "for _, value in row[:-1])"],
        "0 is NULL": ["if value is None:", "if value is None or value == 0:"],
        "0 needs a bitmap": ["any(value is None", "any(value in (None, 0)"],
        "'' is NULL": ["if value is None:", "if value in (None, ''):"],
        "'' needs a bitmap": ["any(value is None", "any(value in (None, '')"],
        "a NULL is padded": ["continue", "end += -end % sizes.get(name, 1); continue"],
        "a bigint is aligned to 4": ["-end % sizes[name]", "-end % min(4, sizes[name])"],
        "a smallint is not aligned": ["% sizes[name]", "% (sizes[name], 1)[name == 'smallint']"],
        "always some padding": ["-end % sizes[name]", "sizes[name] - end % sizes[name]"],
        "a long word is aligned to 8": ["-end % 4", "-end % 8"],
        "a long word is always padded": ["-end % 4", "4 - end % 4"],
        "a long string is rounded up": ["4 + len(value)", "4 + len(value) + -len(value) % 4"],
        "the end is rounded up": ["return end", "return end + -end % 8"],
    },
    "Visibility": {
        "the edge is always the same": ["xid < future", "xid < 108"],
        "the edge is the oldest running": ["xid < future", "xid < min(running, default=future)"],
        "the edge is the newest running": ["xid < future", "xid <= max(running, default=future)"],
        "the edge is me": ["xid < future", "xid < me"],
        "nothing after me counts": ["xid < future", "xid < min(me, future)"],
        "all before me had begun": ["xid < future", "xid < max(me, future)"],
        "somebody is always running": ["xid < future", "min(running) and xid < future"],
        "only the oldest was running": ["not in running", "!= min(running, default=0)"],
        "only the newest was running": ["not in running", "!= max(running, default=0)"],
        "I am always in the snapshot": ["xid == me", "(xid == me and xid < future)"],
        "any xmax hides it": ["not counts(xmax)", "xmax == 0"],
        "any committed xmax hides it": ["not counts(xmax)", "xmax not in committed | {me}"],
        "my own delete does not count": ["not counts(xmax)", "(xmax == me or not counts(xmax))"],
        "my own rows are always seen": ["return counts(xmin)", "return xmin == me or counts(xmin)"],
        "a deleter has the higher id": ["not counts(xmax)", "(xmax < xmin or not counts(xmax))"],
        "the edge counts for xmin": ["counts(xmin)", "(counts(xmin) or xmin == future)"],
        "the edge counts for xmax": ["counts(xmax)", "(counts(xmax) or xmax == future)"],
    },
    "MayKill": {
        "the horizon is always the same": ["< horizon", "< 106"],
        "both ends must be old": ["xmax < horizon", "max(xmin, xmax) < horizon"],
        "a rollback must be old": ["return True", "return xmin < horizon"],
        "a rollback must not be the horizon": ["return True", "return xmin != horizon"],
        "a rollback must have no xmax": ["return True", "return not xmax"],
        "uncommitted is dead": ['== "aborted"', '!= "committed"'],
        "finished is committed": ['== "committed"', '!= "running"'],
        "deleted by its maker is dead": ['== "aborted"', '== "aborted" or xmin == xmax'],
        "a deleter has the higher id": ["xmax != 0", "xmax >= xmin"],
    },
    "PruneChain": {
        "the root is the lowest dead slot": ["= dead\n", "= sorted(dead)\n"],
        "the root is the highest": ["= dead\n", "= sorted(dead)[::-1]\n"],
        "the root is the last dead": ["= dead\n", "= dead[::-1]\n"],
        "the root is the lowest of all": ["{root:", "{min(dead + needed):"],
        "the root is slot 1": ["{root:", "{1:"],
        "the lowest survivor": ["needed[0]", "min(needed)"],
        "the highest survivor": ["needed[0]", "max(needed)"],
        "the next slot": ["needed[0]", "dead[-1] + 1"],
        "the second version": ["needed[0]", "chain[1][0]"],
        "only one is freed": ["fromkeys(heap_only", "fromkeys(heap_only[:1]"],
        "only four are freed": ["fromkeys(heap_only", "fromkeys(heap_only[:4]"],
        "a root alone is left": ["if not dead", "if not dead or len(chain) == 1"],
    },
    "ClockSweep": {
        "no wrap-around": ["(hand + 1) % len(counts)", "min(hand + 1, len(counts) - 1)"],
        "always eight buffers": ["% len(counts)", "% min(8, len(counts))"],
        "it moves before it looks": ["    while", "    hand = (hand + 1) % len(counts)\n    while"],
        "five laps are enough": ["while True", "for _ in range(5 * len(counts))"],
        "six laps, but for a step": ["while True", "for _ in range(6 * len(counts) - 1)"],
        "only one pin": ["in pinned", "in pinned[:1]"],
        "buffer 0 cannot be pinned": ["hand not in pinned", "not (hand and hand in pinned)"],
        "a pinned page at zero goes": ["not in pinned", "not in pinned or not counts[hand]"],
        "the whole count goes at once": ["-= 1", "= 0"],
        "the first zero in the list": ["return hand", "return counts.index(0)"],
    },
    "Crowd": {
        "only the first leaver": ["return moved", "return moved[:1]"],
        "at most five leave": ["return moved", "return moved[:5]"],
        "counting from 1": ["enumerate(pinned)", "enumerate(pinned, 1)"],
        "the last update is left out": ["enumerate(pinned)", "enumerate(pinned[:-1])"],
        "a pin lasts": ["not other_pin", "not any(pinned[: number + 1])"],
        "the pin of the update before": ["not other_pin", "not pinned[number - 1]"],
        "a prune frees one": ["tuples = rows  #", "tuples -= tuples > rows  #"],
        "a prune always makes room": ["tuples = rows  #", "tuples = min(rows, 7)  #"],
        "a prune uses up the update": ["if tuples < 8", "elif tuples < 8"],
        "only one row is ever lost": ["rows -= 1", "rows -= not moved"],
    },
    "WriteTheRing": {
        "the newest": ["pop(0)", "pop()"],
        "the lowest": ["pop(0)", "pop(ring.index(min(ring)))"],
        "any pin stops it": ["oldest in pinned", "pinned"],
        "any pin in the ring": ["oldest in pinned", "{oldest, *ring} & {*pinned}"],
        "the last pin only": ["in pinned", "in pinned[-1:]"],
        "buffer 0 cannot be pinned": ["oldest in pinned", "(oldest and oldest in pinned)"],
        "just one visit": ["> 1", "== 2"],
        "up to two visits": ["> 1", "in (2, 3)"],
        "the count of buffer 0": ["counts[oldest]", "counts[0]"],
        "any count in the ring": ["counts[oldest]", "max(counts[n] for n in [oldest, *ring])"],
        "buffer 0 is no buffer": ["return oldest", 'return oldest or "pool"'],
        "the pool's size": ["len(ring)", "len(counts)"],
        "at most five buffers": ["< size", "< min(size, 5)"],
    },
    "DirtyBuffer": {
        "any record needs a flush": ["lsn <= flushed_lsn", "lsn == 0"],
        "a scan drops all that is dirty": ["<= flushed_lsn", '<= flushed_lsn and job != "scan"'],
        "VACUUM always flushes": ["<= flushed_lsn", '<= flushed_lsn and job == "scan"'],
        "a clean page is written": ['return ["reuse"]', 'return ["write", "reuse"]'],
        "a clean page is flushed for": ['return ["reuse"]', 'return ["flush", "reuse"]'],
        "a hint is flushed for": ['return ["write"', 'return ["flush", "write"'],
        "written, and then dropped": ['["drop"]', '["write", "drop"]'],
        "flushed, and then dropped": ['["drop"]', '["flush", "drop"]'],
    },
    "ScanOrder": {
        "the position wraps": ["position if position < pages else 0", "position % pages"],
        "the last page instead": ["else 0", "else pages - 1"],
        "always from 0": ["position if position < pages else 0", "0"],
        "no wrap-around": ["range(pages)", "range(pages - page)"],
        "page 0 is not reported": ["if page % every", "if page and page % every"],
        "it reports before it wraps": [
            *("page = (page + 1) % pages", "due = page + 1; page = due % pages"),
            *("if page % every", "if due % every"),
        ],
        "it reports before it is asked": [
            *("yield page\n", "this = page\n"),
            *("report(page)\n", "report(page)\n        yield this\n"),
        ],
        "it reports the page just read": [
            *("        page = (page + 1) % pages\n", ""),
            *("report(page)\n", "report(page)\n        page = (page + 1) % pages\n"),
        ],
        "it counts from its start": ["if page % every", "if (_ + 1) % every"],
        "the interval is 16": ["% every", "% 16"],
    },
    "Placement": {
        "the first with room": ["key=distance, ", ""],
        "the last with room": ["key=distance", "key=lambda n: -n"],
        "the emptiest": ["key=distance", "key=lambda n: len(pages[n])"],
        "the fullest": ["key=distance", "key=lambda n: -len(pages[n])"],
        "its own page or none": ["min(with_room, key=distance, default=None)", "key // 20"],
    },
    "AllVisible": {
        "the horizon is always the same": ["< horizon", "< 106"],
        "only the first tuple": ["in tuples", "in tuples[:1]"],
        "only the last": ["in tuples", "in tuples[-1:]"],
        "only the first and last": ["in tuples", "in (tuples[0], tuples[-1])"],
        "not the first": ["in tuples", "in tuples[1:]"],
        "not the last": ["in tuples", "in tuples[:-1]"],
        "only two": ["in tuples", "in tuples[:2]"],
        "one dead is enough": ["return all(", "return any(dead(*e) for e in tuples) or all("],
        "a rollback must be old": ['[xmin] == "aborted"', '[xmin] == "aborted" and xmin < horizon'],
        "so must a delete's": ['[xmax] == "aborted"', '[xmax] == "aborted" and xmax < horizon'],
        "uncommitted is dead": ['[xmin] == "aborted"', '[xmin] != "committed"'],
        "a running delete is none": ['[xmax] == "aborted"', '[xmax] != "committed"'],
        "dead needs an old xmin": ["xmax != 0 and", "xmax != 0 and xmin < horizon and"],
        "a rolled back delete settles it": [
            "return everyone",
            "return status.get(xmax) == 'aborted' or everyone",
        ],
        "it looks at the log as a whole": ["return all(", "return max(status) < horizon and all("],
    },
    "NextStep": {
        "only the first claim": ["in claims", "in claims[:1]"],
        "only the last claim": ["in claims", "in claims[-1:]"],
        "there is always a claim": ["in claims", "in [claims[0], *claims]"],
        "the first rival decides a wait": ["_, status in rivals", "_, status in rivals[:1]"],
        "the last rival decides a wait": ["_, status in rivals", "_, status in rivals[-1:]"],
        "the first rival decides a change": [
            "updated, status in rivals",
            "updated, status in rivals[:1]",
        ],
        "only updates are waited for": ['"running" for _,', '"running" and updated for updated,'],
        "an update conflicts with all": ["if rank(strength)", "if updated or rank(strength)"],
        "equal strengths conflict": [">= 3", ">= 3 or strength == wanted"],
        "only the stronger wins": ["+ rank(wanted) >= 3", ">= rank(wanted)"],
        "a snapshot never waits": [
            'return "wait"',
            'return "wait" if "COMM" in isolation else "fail"',
        ],
        "finished is committed": ['status == "committed"', 'status != "running"'],
    },
    "Redo": {
        "any ending is a commit": ['action == "commit"', 'action in ("commit", "abort")'],
        "only the last commit counts": ["xid in committed]", "xid in committed[-1:]]"],
        "one LSN for all pages": ["page_lsn[page] < lsn", "max(page_lsn.values()) < lsn"],
        "an image only moves the LSN on": ["[page] = lsn", "[page] = max(lsn, page_lsn[page])"],
    },
}

# Right by the assignment's text, and unlike the worked solution.
RIGHT = {
    "Layout": """
def tuple_length(row):
    import math
    up = lambda n, k: math.ceil(n / k) * k
    present = [(kind, value) for kind, value in row if value is not None]
    offset = up(23 + (math.ceil(len(row) / 8) if len(present) < len(row) else 0), 8)
    for kind, value in present:
        if kind == "text":
            size = len(value.encode("ascii"))
            offset = (offset + 1 if size < 127 else up(offset, 4) + 4) + size
        else:
            size = 2 ** ["boolean", "smallint", "int", "bigint"].index(kind)
            offset = up(offset, size) + size
    return offset
""",
    "Visibility": """
def is_visible(xmin, xmax, me, snapshot, committed):
    committed -= snapshot[1]
    seen = {xid for xid in committed if xid < snapshot[0]} | {me}
    if xmin in seen and xmax not in seen:
        return True
""",
    "MayKill": """
def may_kill(xmin, xmax, status, horizon):
    if status[xmin] == "running":
        return False
    if status[xmin] == "committed":
        return status.get(xmax) == "committed" and horizon > xmax
    return True
""",
    "PruneChain": """
def prune_chain(chain):
    root, changes = chain[0][0], {}
    while chain and chain[0][1]:
        changes[chain.pop(0)[0]] = "unused"
    if changes:
        changes[root] = chain[0][0] if chain else "dead"
    return changes
""",
    "ClockSweep": """
def sweep(counts, pinned, hand):
    order = [n for n in [*range(hand, len(counts)), *range(hand)] if n not in pinned]
    victim = min(order, key=counts.__getitem__)
    laps = counts[victim]
    for n in order:
        counts[n] -= laps + (order.index(n) < order.index(victim))
    return victim
""",
    "Crowd": """
def leavers(rows, pinned):
    page, moved = ["live"] * rows, ()
    for n in range(len(pinned)):
        if len(page) == 8 and not pinned[n]:
            page = [each for each in page if each == "live"]
        page[page.index("live")] = "dead"
        if len(page) == 8:
            moved += (n,)
        else:
            page.append("live")
    return moved
""",
    "WriteTheRing": """
def next_buffer(ring, size, counts, pinned):
    if len(ring) == size:
        first, ring[:] = ring[0], ring[1:]
        if counts[first] == 1 and first not in pinned:
            return first
    return "pool"
""",
    "DirtyBuffer": """
def steps(job, dirty, lsn, flushed_lsn):
    waits = dirty and lsn > flushed_lsn
    if waits and job == "scan":
        return ("drop",)
    return ["flush"] * waits + ["write"] * dirty + ["reuse"]
""",
    "ScanOrder": """
def scan(pages, position, every, report):
    start = 0 if position >= pages else position
    order = [*range(start, pages), *range(start)]
    for page, following in zip(order, order[1:] + [start]):
        yield page
        if not following % every:
            report(following)
""",
    "Placement": """
def place(key, pages):
    gaps = [(abs(k - key), n) for n, keys in enumerate(pages) if len(keys) != 20 for k in keys]
    return sorted(gaps)[0][1] if gaps else None
""",
    "AllVisible": """
def all_visible(tuples, status, horizon):
    for xmin, xmax in tuples:
        if status[xmin] == "aborted":
            continue
        if xmax and status[xmax] != "aborted":
            if xmax >= horizon:
                return False
        elif xmin >= horizon:
            return False
    return True
""",
    "NextStep": """
def next_step(claims, wanted, isolation):
    allows = {
        "KEY SHARE": ["KEY SHARE", "SHARE", "NO KEY UPDATE"],
        "SHARE": ["KEY SHARE", "SHARE"],
        "NO KEY UPDATE": ["KEY SHARE"],
        "UPDATE": [],
    }
    step = "go on"
    while claims:
        strength, updated, status = claims.pop()
        if wanted in allows[strength] or status == "aborted":
            continue
        if status == "running":
            return "wait"
        if updated:
            step = "fail" if isolation == "REPEATABLE READ" else "recheck"
    return step
""",
    "Redo": """
def recover(records, on_disk):
    changes = [record for record in records if record[3] is not None]
    imaged = {page for _, _, action, page in changes if action == "image"}
    winners = {record[1] for record in records if record[2] == "commit"}
    redone = [lsn for lsn, _, _, page in changes if page in imaged or lsn > on_disk[page]]
    return [redone, [record[0] for record in changes if record[1] in winners]]
""",
}
