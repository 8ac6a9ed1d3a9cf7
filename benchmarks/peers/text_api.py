"""scikit-learn's text pipelines, and one of them behind FastAPI in its fastest plain form."""

import io

import orjson
import pandas as pd
from fastapi import FastAPI, Request, Response
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

app = FastAPI()
served: list[Pipeline] = []


class ShortTfidf(TfidfVectorizer):
    """With its idf raised to a power."""

    power = 0.5

    def fit_transform(self, texts, labels=None):
        features = super().fit_transform(texts)
        features.data *= (self.idf_ ** (self.power - 1))[features.indices]
        self.idf_ = self.idf_**self.power
        return normalize(features, copy=False)


class LongTfidf(ShortTfidf):
    power = 1.5


def same_features(with_fragments: bool) -> Pipeline:
    """Words, pairs and fragments, bounded and weighed as Separatrix does it."""
    by_word, common = {"token_pattern": r"\w+"}, {"min_df": 2, "max_features": 100_000}
    kinds = {
        "words": {"max_features": 200_000, **by_word},
        "pairs": {"ngram_range": (2, 2), **by_word, **common},
    }
    lengths, tfidf = {"pairs": 0.7}, LongTfidf
    if with_fragments:
        kinds["fragments"] = {"analyzer": "char_wb", "ngram_range": (3, 4), **common}
        lengths, tfidf = {"words": 0.7, "pairs": 0.7, "fragments": 1.2}, ShortTfidf
    blocks = [(name, tfidf(sublinear_tf=True, **kind)) for name, kind in kinds.items()]
    return make_pipeline(FeatureUnion(blocks, transformer_weights=lengths), LinearSVC())


def words_and_pairs() -> Pipeline:
    return make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC())


def fitted(pipeline: Pipeline, content: bytes) -> Pipeline:
    """From the bytes of a CSV file of texts and their labels."""
    table = pd.read_csv(io.BytesIO(content), keep_default_na=False)
    return pipeline.fit(table["text"], table["label"])


@app.post("/train")
async def train(request: Request, fragments: bool) -> None:
    served[:] = [fitted(same_features(fragments), await request.body())]


@app.post("/predict")
async def predict(request: Request) -> Response:
    texts = [record["text"] for record in orjson.loads(await request.body())["records"]]
    return Response(orjson.dumps({"labels": served[0].predict(texts).tolist()}))
