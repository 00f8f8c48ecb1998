"""Where rows come from, and how their files are written."""

import codecs
from typing import Literal, Self

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from shiftmon.config.values import CalendarLength, Duration, Time, anchored, anchored_url
from shiftmon.schema.options import Spelling
from shiftmon.schema.settings import Section


class Reading(Spelling):
    """How a source's files are written. On a monitor, these are the defaults for all its sources."""

    format: Literal["parquet", "csv", "jsonl", "excel"] | None = Field(
        default=None, description="Where the file's name does not tell."
    )
    encoding: str | None = Field(default=None, description="Of text files that are not Unicode; else cp1252.")
    sheet: str | None = Field(default=None, description="The sheet to read, where a workbook has several.")
    delimiter: str | None = Field(default=None, description="The character between the fields of a CSV file.")
    skip_rows: int | None = Field(default=None, ge=0, le=1000, description="Lines above the header.")
    time_of_day: str | None = Field(
        default=None, description="The column with the hour or clock time, where `time` holds only the date."
    )
    time_from: Literal["name", "modified"] | None = Field(
        default=None, description="Date the rows by their file's name or mtime, if no column does."
    )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")  # fails for codecs that are not for text, too
            return name and codecs.lookup(name).name
        except (LookupError, UnicodeError):
            raise ValueError(f"{name!r} is not a text encoding; try utf-8, cp1252 or utf-16") from None

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, text: str | None) -> str | None:
        text = "\t" if text in ("tab", "\\t") else text
        if text is not None and (len(text) != 1 or not text.isascii() or text in '\r\n"'):
            raise ValueError(f"{text!r} cannot separate fields; give one character, such as ';', or tab")
        return text


class S3Settings(Section):
    """Whatever is left out comes from the usual AWS environment variables and files."""

    endpoint_url: str | None = None
    region: str | None = None
    access_key_id: SecretStr | None = None
    secret_access_key: SecretStr | None = None
    anonymous: bool = False


class SourceConfig(Reading):
    """Files by `path`, or a database by `url` with `table` or `query`."""

    path: str | None = Field(default=None, min_length=1)
    s3: S3Settings = S3Settings()
    url: SecretStr | None = None
    table: str | None = Field(default=None, min_length=1)
    query: str | None = Field(default=None, min_length=1)

    def describe(self) -> str:
        """For messages: the path or the table, and never the URL."""
        return self.path or (f"table {self.table}" if self.table else "the query")

    @field_validator("path")
    @classmethod
    def _beside_the_file(cls, path: str | None, info: ValidationInfo) -> str | None:
        if path is None or path.startswith("s3://"):
            return path
        if "://" in path:
            raise ValueError("give a local path or an s3:// address; a database goes under url")
        return str(anchored(path, info))

    @field_validator("url")
    @classmethod
    def _sqlite_beside_the_file(cls, url: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        return url and SecretStr(anchored_url(url.get_secret_value(), info))

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.url is None and (self.table or self.query):
            raise ValueError("table and query need the url of a database")
        if self.url is not None and (self.table is None) == (self.query is None):
            raise ValueError("url needs either a table or a query")
        if self.path is not None and self.url is not None:
            raise ValueError("give either path or url, not both")
        if self.path is None and self.url is None:
            self._without_a_place()
        return self

    def _without_a_place(self) -> None:
        raise ValueError("give a path, or a url with a table or a query")


class LabelsConfig(SourceConfig):
    """Labels that come apart from the live rows, joined by `id`."""

    delay: Duration | None = None
    arrived: str | None = None
    """The column that tells when each label became known."""
    absent: str | None = None
    """The label of rows that are not listed, where only events are."""


class BaselineConfig(SourceConfig):
    """A source of its own, or a stretch of the live source."""

    start: Time | None = None
    end: Time | None = None
    trailing: CalendarLength | None = None
    ago: CalendarLength | None = None

    @property
    def kind(self) -> Literal["source", "range", "trailing", "ago"]:
        if self.path or self.url:
            return "source"
        return "trailing" if self.trailing else "ago" if self.ago else "range"

    def _without_a_place(self) -> None:
        if not (self.end or self.trailing or self.ago):
            raise ValueError("give a path, a url, a range (start and end), trailing or ago")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        fixed = self.path or self.url or self.start or self.end
        if sum(map(bool, (fixed, self.trailing, self.ago))) > 1:
            raise ValueError("trailing and ago each stand alone; remove the other keys")
        return self
