"""What a saved notebook holds of a folded cell, and how the stock outputs come back from it.

journal ─▶ replay ─▶ contents ─┬─▶ the drawn part:  the short form and the summary
                               └─▶ the hidden part: everything else
"""
