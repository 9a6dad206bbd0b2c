"""SemEval 2016's forum XML as a table with feature columns: python benchmarks/semeval.py IN.xml.gz OUT.csv"""

import csv
import gzip
import sys
from collections import Counter
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

FEATURES = ("position", "by_asker", "earlier_posts", "minutes")


def convert(source: Path, target: Path) -> Path:
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("qid", "question", "answer", "label", *FEATURES))
        for thread in ElementTree.fromstring(gzip.decompress(source.read_bytes())):
            asked, *comments = thread
            question = " ".join(part.text or "" for part in asked)
            posts: Counter[str] = Counter()
            for position, comment in enumerate(comments):
                author = comment.attrib["RELC_USERID"]
                times = map(datetime.fromisoformat, (asked.attrib["RELQ_DATE"], comment.attrib["RELC_DATE"]))
                minutes = -(next(times) - next(times)).total_seconds() / 60
                good = int(comment.attrib["RELC_RELEVANCE2RELQ"] == "Good")
                features = (position, int(author == asked.attrib["RELQ_USERID"]), posts[author], round(minutes))
                writer.writerow((asked.attrib["RELQ_ID"], question, comment[0].text or "-", good, *features))
                posts[author] += 1
    return target


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
