import re
import tomllib

import yaml

from tests.support.product import read, write
from tests.support.tools import REPO, need

WORKFLOW = REPO / ".github/workflows/tests.yml"


def test_actionlint_accepts_the_workflow(box):
    box.run(need("actionlint"), WORKFLOW)
    broken = write(box.tmp / "broken.yml", read(WORKFLOW).replace("matrix.os", "matrix.system"))
    assert '"system" is not defined' in box.run(need("actionlint"), broken, check=False).stdout


def test_the_workflow_names_real_files_and_the_oldest_python():
    named = re.findall(r"tests/[\w/]+\.py|\.ci/run|install\.\w+", read(WORKFLOW))
    assert len(named) > 5 and [name for name in named if not (REPO / name).is_file()] == []
    oldest = tomllib.loads(read(REPO / "pyproject.toml"))["project"]["requires-python"].removeprefix(">=")
    jobs = yaml.safe_load(read(WORKFLOW))["jobs"].values()
    assert {job["strategy"]["matrix"]["python"][0] for job in jobs} == {oldest}
