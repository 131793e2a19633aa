"""What is stored, to the byte.

columns, compression, printing    a value: its size, its squeezing and its text
encoding                          a row as bytes
tuples                            one version of one row
page, heap_page                   any page, and a page of tuples
"""
