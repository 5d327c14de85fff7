import pytest
from fastapi.testclient import TestClient
from sqlalchemy import event, exc


@pytest.mark.sqlite_only
def test_a_database_lost_while_a_reply_is_built_gives_503_and_stores_nothing(lab):
    @event.listens_for(lab.database.writer, "before_cursor_execute")
    def lose_it(connection, cursor, statement, *_):
        if "FROM measurements" in statement:
            raise exc.OperationalError(statement, None, OSError("the connection was closed"))

    http = TestClient(lab.app, headers=lab.http.headers, raise_server_exceptions=False)
    assert http.post("/api/v1/samples", json={"name": "S"}).status_code == 503
    assert lab.get("/samples")["total"] == 0
