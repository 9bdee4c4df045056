"""Completing FastAPI's description, which knows neither the guard nor the answers."""

import json
from importlib import resources
from typing import Any

from pydantic import TypeAdapter

from kosumi.app.studio.guard import SIGN_INS
from kosumi.app.studio.routes import game_answers as games
from kosumi.app.studio.routes import rule_answers as rules

# By the name of the route's function. A text names the schema of a command's JSON.
_ANSWERS: dict[str, Any] = {
    "sign_in": games.Session,
    "describe_my_session": games.Session,
    "list_my_tokens": list[games.ListedToken],
    "make_a_token": games.IssuedToken,
    "list_users": list[games.User],
    "add_a_user": games.Created,
    "upload_games": games.Upload,
    "search_the_library": games.Library,
    "describe_a_game": games.GameWithJob,
    "read_a_review": "analyze",
    "analyse_a_game": "analyze",
    "queue_an_analysis": games.Job,
    "try_a_variation": games.VariationView,
    "list_my_jobs": games.Jobs,
    "cancel_all_my_jobs": games.Cancelled,
    "describe_a_job": games.Job,
    "explore_joseki": games.Joseki,
    "list_matches": list[games.ListedMatch],
    "start_a_match": games.StateEvent,
    "read_a_match": games.StateEvent,
    "play_a_move": games.MoveEvent,
    "follow_events": games.StateEvent | games.MoveEvent | games.AdviceEvent | games.SayEvent,
    "import_problems": games.ImportedProblems,
    "read_my_progress": games.Progress,
    "take_the_next_problem": games.Attempt,
    "answer": games.AnsweredAttempt,
    "ask_for_a_hint": games.Attempt,
    "give_up": games.Attempt,
    "list_rulesets": list[rules.ListedRuleset],
    "read_a_file": rules.Text,
    "list_relations": list[rules.ListedRelation],
    "run_a_ruleset": rules.Conclusions | rules.Inference,
    "ask_why": "why",
    "stop_my_rules": rules.Stopped,
    "start_a_ruleset": rules.RulesetName,
    "check_a_draft": list[games.Diagnostic],
    "lay_a_draft_out": rules.Text,
    "preview_a_save": rules.Preview,
    "test_a_draft": rules.Tested,
    "save_a_file": rules.Saved,
    "list_saves": list[rules.Revision],
    "read_a_save": rules.RevisionLines,
    "undo_a_save": rules.Undone,
    "move_a_fuzzy_set": rules.SetsView,
    "add_to_an_ontology": rules.OntologyView,
    "start_learning": rules.LearningRun,
    "read_my_learning_run": rules.LearningRun,
    "accept_learned_rules": rules.Text,
    "a refusal": games.Refusal,
}
_PLACE = "#/components/schemas/"


def completed(description: dict[str, Any]) -> dict[str, Any]:
    description["security"] = [{"token": []}]
    components = description["components"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for name in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(name, None)
    answers = _answers(components["schemas"])
    refusal = {"application/json": {"schema": answers["a refusal"]}}
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            name, responses = operation["summary"].lower().replace(" ", "_"), operation["responses"]
            operation |= {"operationId": name, "summary": operation["summary"].capitalize()}
            responses.pop("422", None)
            if name in answers:
                kind = "text/event-stream" if name == "follow_events" else "application/json"
                responses[min(responses)]["content"] = {kind: {"schema": answers[name]}}
            responses["4XX"] = {"description": "A refusal", "content": refusal}
            if (method.upper(), path) in SIGN_INS:
                operation["security"] = []
    return description


def _answers(named: dict[str, Any]) -> dict[str, Any]:
    """Each route's schema. What those refer to is added to `named`."""
    typed = {name: kind for name, kind in _ANSWERS.items() if not isinstance(kind, str)}
    schemas, shared = TypeAdapter.json_schemas(
        [(name, "serialization", TypeAdapter(kind)) for name, kind in typed.items()],
        ref_template=_PLACE + "{model}",
    )
    assert not named.keys() & shared["$defs"].keys()
    named |= shared["$defs"]
    answers = {name: schema for (name, _), schema in schemas.items()}
    for name in _ANSWERS.keys() - typed.keys():
        command = _ANSWERS[name]
        text = (resources.files("kosumi.schemas") / f"{command}.schema.json").read_text("utf-8")
        named[command] = json.loads(text.replace("#/$defs/", f"{_PLACE}{command}."))
        named |= {f"{command}.{part}": one for part, one in named[command].pop("$defs").items()}
        del named[command]["$schema"]
        answers[name] = {"$ref": _PLACE + command}
    return answers
