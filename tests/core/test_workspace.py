import pytest

from sla.core import transaction
from sla.core.workspace import Workspace


@pytest.fixture
def workspace(box, monkeypatch):
    box.sla("init", "--yes", "--no-schedule", "--agent=claude-code")
    monkeypatch.setattr("os.environ", box.environment(box.project))
    return Workspace(str(box.project))


def test_the_registry_and_the_settings_are_read_again_only_after_a_change(box, workspace):
    assert workspace.registry is workspace.registry
    assert workspace.settings.get("allow.team") is False
    box.sla("pause")
    box.sla("config", "set", "allow.team", "true")
    assert workspace.locate(str(box.project)).is_paused
    assert workspace.settings.get("allow.team") is True


def test_registering_a_new_folder_leaves_the_shared_registry_alone(box, workspace):
    location = workspace.locate(str(box.repo("other")))
    project = location.register()
    assert project.id in location.registry.projects
    assert project.id not in workspace.registry.projects
    with pytest.raises(RuntimeError):
        workspace.registry.writes()


def test_a_workspace_in_another_profile_does_not_serve_this_project(box, workspace):
    other = workspace.in_profile("work")
    assert other.locate(str(box.project)).agents == []
    assert workspace.locate(str(box.project)).agents == ["claude-code"]


def test_a_transaction_cannot_commit_once_the_lock_is_released(box, workspace):
    with transaction.begin(workspace) as txn:
        pass
    with pytest.raises(RuntimeError):
        txn.commit([transaction.put(str(box.project / "late"), "text")])
    assert not (box.project / "late").exists()


@pytest.mark.parametrize("is_repository", [True, False])
def test_a_location_keeps_its_id_when_another_process_stores_the_project_first(box, workspace, is_repository):
    box.sla("init", "--global", "--yes", "--no-schedule", "--agent=claude-code")
    folder = box.repo("other") if is_repository else box.root / "plain"
    folder.mkdir(exist_ok=True)
    location = workspace.locate(str(folder))
    box.sla("remember", "Use tabs.", cwd=folder)
    assert location.register().id == workspace.locate(str(folder)).project.id
