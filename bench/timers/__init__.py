"""The same timing loop in each language.

Each takes an index, a file of float32 queries and a number of threads as arguments. For each line
"NPROBE QUERIES_A_CALL COUNT" of its input, it searches the first COUNT queries, and prints the
seconds taken and the sum of their nearest ids.
"""
