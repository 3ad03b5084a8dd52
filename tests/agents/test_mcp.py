import asyncio
import json
import subprocess
import sys

from mcp import Client, StdioServerParameters

from tests.support.repository import COMMAND

BEFORE = "import imp\n\ndef load(path):\n    return open(path).read()\n"
AFTER = "def load(path):\n    try:\n        return open(path).read()\n    except Exception:\n        pass\n"


def test_the_sdks_client_gets_map_and_check_for_the_tree_as_it_now_is(repo):
    repo.commit({"app/__init__.py": "from app.io import load\n", "app/io.py": BEFORE})
    assert repo.run("init").returncode == 0

    async def session():
        async with Client(StdioServerParameters(command=COMMAND, args=["mcp"], cwd=repo.root)) as client:

            async def call(tool, is_error=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error is is_error, result
                return result.content[0].text

            tools = (await client.list_tools()).tools
            assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
                "map": True,
                "check": True,
            }
            plan, entry = await asyncio.gather(call("map"), call("map", targets=["app.load"]))
            assert "`app/io.py`: `imp` (line 1)" in plan
            assert entry == repo.run("map", "app.load").stdout
            assert "Did you mean: load" in await call("map", is_error=True, targets=["laod"])
            assert "no commit 'nowhere'" in await call("check", is_error=True, base="nowhere")

            repo.commit({"app/io.py": AFTER})  # the agent's own commit hides nothing
            assert "none of 2 Python files" in await call("map")
            assert "blanket-except" in await call("check")
            assert json.loads(await call("check", base="HEAD"))["verdict"] == "clean"

    asyncio.run(session())


def test_without_the_extra_the_message_says_how_to_get_it(repo):
    script = "import sys; sys.modules['mcp'] = None; from rescuelint.cli import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", script, "mcp"], cwd=repo.root, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert "pip install '.[mcp]'" in result.stderr
