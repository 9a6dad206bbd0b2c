"""What each request may hold."""

import json
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field, model_validator

from kgqa.api import KgqaError, parse_json
from kgqa.results import AnswerFrom

Top = Annotated[int, Field(ge=1, le=10_000)]
MAX_DOCUMENTS = 2_000


def query_in(body: bytes) -> Any:
    """A request's `query` is parsed afresh, because FastAPI's parser would let a repeated key drop a condition."""
    return parse_json(body.decode("utf-8-sig", "surrogateescape")).get("query")


class Body(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def refuse_broken_text(cls, fields: Any) -> Any:
        """JSON can spell half of a surrogate pair, which is no character."""
        try:
            json.dumps(fields, ensure_ascii=False, default=repr).encode()
        except UnicodeEncodeError as error:
            raise KgqaError("The request is not valid Unicode text.") from error
        return fields


class Asked(Body):
    question: str
    top: Top | None = None
    explain: bool = False


class Previous(BaseModel):
    query: Any = None
    status: str | None = None
    answers: list[dict[str, Any]] = Field([], description="Only the first one's kind and id count, if query is null.")


class Ask(Asked):
    previous: Previous | None = Field(None, description="The last reply, from which the question may follow on.")
    source: AnswerFrom = Field("both", validation_alias=AliasChoices("from", "source"))


class Rank(Asked):
    sentences: list[str] = Field(max_length=MAX_DOCUMENTS)
    features: list[list[float]] | None = None
    with_facts: bool = False


class Rows(BaseModel):
    query: Any = Field(description="A query tree, as in a result's `query`.")


class Query(Rows):
    top: Top | None = None


class Describe(Body):
    name: str
    top: Top | None = None


class Connect(Body):
    first: str
    second: str
    top: Top | None = None


class Predict(Body):
    head: str | None = None
    relation: str | None = None
    tail: str | None = None
    top: Top = 10
    unlikely: bool = False


class Similar(Body):
    name: str
    relation: bool = False
    top: Top = 10


class Missing(Body):
    name: str
    top: Top = 10


class Complete(Body):
    text: str = Field(max_length=5_000)
    top: Top = 8
