"""scikit-learn's text pipelines, and one of them behind FastAPI in its fastest plain form."""

import io

import orjson
import pandas as pd
from fastapi import FastAPI, Request, Response
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.svm import LinearSVC

app = FastAPI()
served: list[Pipeline] = []


def same_features(with_fragments: bool) -> Pipeline:
    """Words, pairs and fragments, weighed as Separatrix weighs them."""
    shared = {"sublinear_tf": True, "token_pattern": r"\w+"}
    blocks = [
        ("words", TfidfVectorizer(**shared)),
        ("pairs", TfidfVectorizer(ngram_range=(2, 2), min_df=2, **shared)),
    ]
    if with_fragments:
        fragments = {"analyzer": "char_wb", "ngram_range": (3, 4), "min_df": 2}
        blocks.append(("fragments", TfidfVectorizer(sublinear_tf=True, **fragments)))
    return make_pipeline(FeatureUnion(blocks, transformer_weights={"pairs": 0.7}), LinearSVC())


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
