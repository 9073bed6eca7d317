"""Each way of reading a table, as a function of the arguments of `TableReader`."""

from ocrzoo.ratings.data.reading import TableReader


def _calling(method):
    return lambda *arguments, **options: method(TableReader(*arguments, **options))


find_feedback = _calling(TableReader.feedback)
read_events = _calling(TableReader.events)
read_pairs = _calling(TableReader.pairs)
read_ratings = _calling(TableReader.ratings)
