from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "suites" / "sample" / "posts.csv"
POSTS = pd.read_csv(SAMPLE)
