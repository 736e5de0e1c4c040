"""The ways in which every package reads and writes files. Each exists once, here.

- ``text``: read a text file in whichever common encoding it was saved.
- ``csv_table``: find the separator of a CSV file, and split its lines into cells.
- ``atomic``: replace a file, or create a folder, so that it appears whole or not at all.
- ``json_lines``: append-only logs with one JSON record a line, and the validation of records.
- ``plots``: make a matplotlib figure and save it.
- ``folders``: the user's cache and state folders.
"""
