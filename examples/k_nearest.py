"""Classifies each test image by a vote among its nearest training images."""

from fashion import load, report

import ricci as rc

# The table of distances would take 480 MB. It exists only a few rows at a time.
VOTE = rc.Formula("""
    distance[t,n]          := abs(test[t,y,x] - train[n,y,x])
    (argkmin) near[t,r]    := distance[t,n] (r in 0:k)
    votes[t,c]             := (label[near[t,r]] == c) / (r + 1) (c in 0:10)   # nearer counts more
    (argmax) guess[t]      := votes[t,c]
""")

train, test = load(__doc__, train=60_000, test=2_000)
report(VOTE(train=train.images, label=train.labels, test=test.images, k=7), test.labels)
