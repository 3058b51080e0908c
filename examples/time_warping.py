"""Classifies images by dynamic time warping, with the rows of each as a sequence.

Warping lets a shorter sleeve or a higher waist match one of another length.
"""

from fashion import load, report

import ricci as rc

# D is the least cost of matching the first rows of two images. It reads itself along i and j,
# and each pair of images has a table of its own.
NEAREST = rc.Formula("""
    cost[t,i,j,n] := abs(test[t,i,x] - train[n,j,x])
    D[t,i,j,n] := cost[t,i,j,n] + (i + j == 0 ? 0 :
        min(D[t,pad(i-1),j,n], D[t,i,pad(j-1),n], D[t,pad(i-1),pad(j-1),n])) pad=inf
    (argmin) guess[t] := D[t,end,end,n] |> label[_]
""")
# Every step of D is stored, so the test images go a few at a time.
BATCH = 10

train, test = load(__doc__, train=3_000, test=300)
guesses = [
    NEAREST(train=train.images, label=train.labels, test=test.images[first : first + BATCH])
    for first in range(0, len(test.images), BATCH)
]
report(rc.concatenate(guesses), test.labels)
