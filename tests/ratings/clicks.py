"""Events with a planted answer: each user chooses among the items of one topic."""

import numpy as np

TOPICS = 6


def clicks(users=240, items=120, each=9, seed=0):
    """Rows of a user, an item and a time. The topic is the remainder of an id's number."""
    rng = np.random.default_rng(seed)
    pairs = [
        (f"u{user}", f"i{place * TOPICS + user % TOPICS}")
        for user in range(users)
        for place in rng.choice(items // TOPICS, each, replace=False)
    ]
    return [(*pairs[n], 1_700_000_000 + at) for at, n in enumerate(rng.permutation(len(pairs)))]


def write(path, rows, header="user,item,timestamp"):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def topics(found):
    return {int(one.item[1:]) % TOPICS for one in found.items}


def right_topic(model):
    """The fraction of the users whose five best items are all of their own topic."""
    lists = model.recommend(model.users.names, top=5)
    return np.mean([topics(one) == {int(one.user[1:]) % TOPICS} for one in lists])
