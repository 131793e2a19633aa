"""State in, picture out. Every view is a pure function, and looking changes nothing.

picture, canvas, charts, trials               what a picture is, and the ways to draw one
own_chart, result_chart, typed_rows           a student's own charts
style, lettering, values                      colours, text that fits, and a column's value
sliders, panel, control, album                making one move
ahead, ahead_worker                           and having the next picture ready
cell_widgets, saved                           what becomes of it afterwards
moments, results                              the rewind button, and what a statement prints
page/, row, table_map, btree/, pool/          the parts of a database
log, redo, xid_circle                         the log, its replay, and transaction ids
wait_graph, schedule                          who waits for whom, and since when
scoreboard, score_text                        reported beside simulated
"""
