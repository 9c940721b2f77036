import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from topicmt import InputError
from topicmt.corpus.files import reading_of
from topicmt.corpus.monolingual import read_text
from topicmt.corpus.target_files import find_mono


@pytest.mark.parametrize("suffix", [".xlf", ".sdlxliff", ".mqxliff", ".mxliff", ".tmx"])
def test_xml_is_never_taken_for_monolingual_text(tmp_path, suffix):
    (tmp_path / f"job{suffix}").write_text("<xliff/>")
    with pytest.raises(InputError, match="plain text and tables"):
        find_mono(tmp_path, reading_of("ja", "en"))


@pytest.mark.parametrize("suffix", [".parquet", ".pq", ".PARQUET"])
def test_text_is_read_from_parquet_by_any_of_its_suffixes(tmp_path, suffix):
    pq.write_table(pa.table({"text": ["A shaft."]}), tmp_path / f"text{suffix}")
    assert list(read_text(tmp_path / f"text{suffix}", None, None)) == ["A shaft."]
