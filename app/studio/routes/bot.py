"""The published exchange of the intelligent game bot: GTP over HTTP, one board for each token."""

import asyncio
import json
from typing import Annotated
from weakref import WeakValueDictionary

from fastapi import APIRouter
from pydantic import BaseModel, Field

from kosumi.app.studio.routes.common import EngineName, Here, Visits, allowed_search

router = APIRouter(prefix="/api", tags=["The bot"])

_turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()


class Command(BaseModel):
    access_token: Annotated[str, Field(max_length=200)] = ""
    opponent_command: Annotated[str, Field(max_length=4000, examples=["genmove b"])]
    ai_version: Annotated[float | str, Field(description="Any is accepted.")] = 0.1
    engine: EngineName = "builtin"
    visits: Visits = None


class Reply(BaseModel):
    ai_command: Annotated[str, Field(examples=["= Q16"])]


@router.post("/gtp")
async def send_a_command(studio: Here, body: Command) -> Reply:
    """The reply starts with `=`, or with `?` if the command failed. The board is kept."""
    user = studio.accounts.user_of(body.access_token)
    studio.requests.take(user.id)
    asked = body.opponent_command, *allowed_search(studio, body.engine, body.visits)
    worker = studio.workers.to_play(*asked[1:])
    async with _turns.setdefault(user.token, asyncio.Lock()):
        before = studio.db.value("SELECT board FROM studio_tokens WHERE id = ?", user.token)
        reply, board = await worker.call("bot.respond", json.loads(before or "{}"), *asked)
        if (after := json.dumps(board)) != before:
            keeping = "UPDATE studio_tokens SET board = ? WHERE id = ?"
            await studio.db.write(keeping, after, user.token)
    return Reply(ai_command=reply)
