"""The one definition of options, names, missing values, numbers, levels, times and kinds of label.

The library, the file readers and their SQL all derive from it, so that one table gives one result.
"""
