"""The MCP SDK's own client calls every tool of the binary that SLUICE_BIN names."""

import asyncio
import json
import os
import subprocess
import threading
from itertools import islice

import pytest
from mcp import Client, StdioServerParameters

pytestmark = pytest.mark.skipif("SLUICE_BIN" not in os.environ, reason="SLUICE_BIN names no binary")

SESSION = "aaaaaa11-0000-4000-8000-000000000001"
KEY = "ghp_" + "a1" * 18
LONG = "".join(f"line {number} é\n" for number in range(3000))


def record(number, kind, content, **more):
    message = {"content": content}
    if kind == "assistant":
        message |= {"id": f"m{number}", "model": "large", "usage": {"input_tokens": 100, "output_tokens": 10}}
    fields = {
        "type": kind,
        "uuid": f"record-{number:03}",
        "timestamp": f"2026-03-04T10:{number // 60:02}:{number % 60:02}Z",
        "sessionId": SESSION,
        "cwd": "/work/shop",
        "message": message,
    }
    return json.dumps(fields | more) + "\n"


@pytest.fixture
def root(tmp_path):
    project = tmp_path / "root" / "-work-shop"
    (project / SESSION / "subagents").mkdir(parents=True)
    (project / f"{SESSION}.jsonl").write_text(
        record(1, "user", f"Rename the cart with {KEY}")
        + record(2, "assistant", LONG)
        + "".join(record(number, "user", f"Step {number}. " + "word " * 400) for number in range(3, 63))
    )
    subagent = {"isSidechain": True, "agentId": "c0ffee42"}
    call = [{"type": "tool_use", "id": "t1", "name": "Grep", "input": {"pattern": "trolley"}}]
    (project / SESSION / "subagents" / "agent-c0ffee42.jsonl").write_text(
        record(101, "user", "Check the docs", **subagent)
        + record(102, "assistant", call, **subagent)
        + record(103, "assistant", "The docs say cart.", **subagent)
    )
    (tmp_path / "outside.jsonl").write_text(record(200, "user", "private", sessionId="outside"))
    return project.parent


class Tools:
    def __init__(self, client):
        self.client = client

    async def call(self, name, **arguments):
        result = await self.client.call_tool(name, arguments)
        [content] = result.content
        assert not result.is_error, content.text
        assert len(content.text) < 30_000 and KEY not in content.text
        return json.loads(content.text)

    async def error(self, name, **arguments):
        result = await self.client.call_tool(name, arguments)
        assert result.is_error
        return result.content[0].text

    async def pages(self, name, position, **arguments):
        pages = [await self.call(name, **arguments)]
        while (following := pages[-1].get(f"next_{position}")) is not None:
            pages.append(await self.call(name, **arguments, **{position: following}))
        return pages


def serve(root, scenario, cache_mb="200", **options):
    async def session():
        environment = {"TZ": "UTC", "SLUICE_CACHE_MB": cache_mb}
        server = StdioServerParameters(
            command=os.environ["SLUICE_BIN"], args=["mcp", str(root)], env=environment
        )
        async with Client(server, read_timeout_seconds=60, **options) as client:
            await scenario(Tools(client))

    asyncio.run(session())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_every_tool_answers_and_is_marked_read_only(root, mode):
    async def scenario(tools):
        calls = {
            "list_projects": {},
            "list_project_sessions": {"project": "shop"},
            "search_projects": {"pattern": "CART", "ignore_case": True},
            "grep_session": {"session_id": "c0ffee", "pattern": "trolley", "tools": True, "context": 1},
            "read_turn": {"turn_id": "record-001"},
            "browse_session": {"session_id": "aaaaaa", "limit": 1},
            "get_agent_detail": {"agent_id": "c0ffee42"},
            "get_activity_timeline": {"by": "hour", "since": "2026-03-04"},
            "get_usage": {"by": "model"},
        }
        listed = (await tools.client.list_tools()).tools
        assert {tool.name for tool in listed} == set(calls)
        assert all(tool.annotations.read_only_hint and tool.description for tool in listed)
        replies = {name: await tools.call(name, **arguments) for name, arguments in calls.items()}

        [project] = replies["list_projects"]["projects"]
        assert (project["project"], project["sessions"]) == ("/work/shop", 1)
        [session] = replies["list_project_sessions"]["sessions"]
        assert (session["session_id"], session["subagents"]) == (SESSION, ["c0ffee42"])
        assert [hit["id"] for hit in replies["search_projects"]["hits"]] == ["record-103", "record-001"]
        [hit] = replies["grep_session"]["hits"]
        assert (hit["snippet"], hit["before"][0]["snippet"]) == ("Grep\npattern: trolley", "Check the docs")
        assert replies["read_turn"]["text"] == "Rename the cart with [masked:github]"
        outline = replies["browse_session"]
        assert (outline["turn_count"], outline["next_start"], outline["subagents"]) == (62, 2, ["c0ffee42"])
        detail = replies["get_agent_detail"]
        assert (detail["session_id"], detail["calls"]) == (SESSION, {"Grep": 1})
        assert [detail[part]["text"] for part in ("task", "last_reply")] == [
            "Check the docs",
            "The docs say cart.",
        ]
        [period] = replies["get_activity_timeline"]["periods"]
        assert (period["period"], period["prompts"], period["calls"]) == ("2026-03-04T10:00", 61, 1)
        assert replies["get_usage"]["totals"]["output_tokens"] == 30

    serve(root, scenario, mode=mode)


@pytest.mark.parametrize("cache_mb", ["200", "0"])
def test_pages_add_up_to_the_whole(root, cache_mb):
    async def scenario(tools):
        pages = await tools.pages("read_turn", "offset", session_id=SESSION, turn=2)
        assert len(pages) > 1 and "".join(page["text"] for page in pages) == LONG
        pages = await tools.pages("browse_session", "start", session_id=SESSION, limit=100)
        assert len(pages) > 1 and [turn["turn"] for page in pages for turn in page["turns"]] == [
            *range(1, 63)
        ]
        for name, scope in [("search_projects", {}), ("grep_session", {"session_id": SESSION})]:
            pages = await tools.pages(name, "offset", pattern="^Step", limit=7, **scope)
            assert [hit["turn"] for page in pages for hit in page["hits"]] == [*range(62, 2, -1)]

    serve(root, scenario, cache_mb)


def test_a_file_that_changed_is_never_served_stale(root):
    async def scenario(tools):
        log = root / "-work-shop" / f"{SESSION}.jsonl"
        for old, new in [("cart", "cart"), ("cart", "pram"), ("pram", "trolley")]:
            log.write_text(log.read_text().replace(old, new))
            await asyncio.sleep(0.1)  # Old enough to be cached.
            assert new in (await tools.call("read_turn", session_id=SESSION, turn=1))["text"]

    serve(root, scenario)


def test_wrong_arguments_get_an_error_and_reach_no_other_file(root):
    async def scenario(tools):
        for name in ["outside", "../outside", "../outside.jsonl", str(root.parent / "outside.jsonl")]:
            assert "no session" in await tools.error("browse_session", session_id=name)
        for project in ["..", str(root.parent)]:
            assert (await tools.call("search_projects", pattern="private", project=project))["hits"] == []
        assert "unclosed group" in await tools.error("search_projects", pattern="(")
        assert 'unknown argument "from"' in await tools.error("get_usage", **{"from": "7d"})
        assert '"limit" must be a whole number' in await tools.error("list_projects", limit="ten")
        assert (await tools.call("list_projects", offset=None))["projects"]
        assert "not a time" in await tools.error("get_usage", since="soon")
        assert "ambiguous" in await tools.error("read_turn", turn_id="record-00")
        assert "no such turn" in await tools.error("read_turn", session_id=SESSION, turn=99)
        assert (await tools.call("list_projects", offset=2**63))["projects"] == []

    serve(root, scenario)


def test_a_ping_is_answered_during_a_call_and_a_cancelled_call_is_not_run(root):
    (root / "-work-shop" / "long.jsonl").write_text(record(300, "user", "word " * 200, uuid=None) * 20_000)
    search = {"name": "search_projects", "arguments": {"pattern": r"\w+\s\w{9}"}}
    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    # Running these would take far longer than the server is given.
    cancelled = range(2000)
    messages = [
        {"id": "opening", "method": "initialize", "params": client},
        {"method": "notifications/initialized"},
        {"id": "long", "method": "tools/call", "params": search},
        {"id": "ping", "method": "ping"},
        *({"id": number, "method": "tools/call", "params": search} for number in cancelled),
        *({"method": "notifications/cancelled", "params": {"requestId": number}} for number in cancelled),
        {"id": "last", "method": "tools/call", "params": search},
    ]
    command = [os.environ["SLUICE_BIN"], "mcp", root]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        patience = threading.Timer(60, server.kill)
        patience.start()
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages)
        server.stdin.flush()
        replies = (json.loads(line)["id"] for line in server.stdout)
        answered = list(islice((name for name in replies if name not in cancelled), 4))
        patience.cancel()
    assert answered in (["opening", "ping", "long", "last"], ["opening", "ping", "last", "long"])


def test_a_client_may_leave_before_it_says_anything(root):
    command = [os.environ["SLUICE_BIN"], "mcp", root]
    run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    assert (run.returncode, run.stdout, run.stderr) == (0, b"", b"")
