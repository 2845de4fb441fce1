import pytest

from core.chat import rulebook
from core.chat.commands import COMMANDS
from core.chat.self_harm import help_for
from core.events import Chat
from tests.store.rows import CHANNEL, GROUP, OTHER, train

HELLO = "Hi there! Good to see you."
DIRECT = Chat("telegram", "5", is_direct=True)
ADMIN_COMMANDS = [name for name, command in COMMANDS.items() if command.is_admin]


async def test_every_command_answers_any_argument_in_words(room, caplog):
    for name in COMMANDS:
        for argument in ("", "9" * 5000, "undo", "chance nan", "² => :"):
            assert (await room.say(f"/{name} {argument}")).strip(), (name, argument)
    assert "ERROR" not in caplog.text


async def test_help_lists_the_commands_that_work_here(room):
    on_discord = await room.next_door(CHANNEL).say("/help")
    assert "/retrain [force]: " in (here := await room.say("/help")) and "/chat TEXT: " in here
    assert "/teach" in on_discord and "/retrain" not in on_discord and "/optin" not in on_discord


async def test_admin_rights_are_checked_each_time_and_on_buttons(room):
    for name in ADMIN_COMMANDS:
        assert "Only this chat's admins" in await room.say(f"/{name} confirm", "bob")
        assert "own account" in await room.say(f"/{name} confirm", None)
        assert room.sent[-1].is_private
    await room.say("/forgetchat")
    room.admins.clear()
    assert "Only this chat's admins" in await room.press("forgetchat confirm")
    assert await room.press("teach a => b") is None
    assert "Learned" in await room.next_door(DIRECT).say("/teach a => b", "bob")


async def test_a_headline_starts_with_the_words_and_is_marked(room):
    headline = await room.say("/headline crime has become")
    assert headline.startswith("Crime Has Become ") and headline.endswith("(made up)")
    assert "script" in await room.say("/headline 今天的新闻")
    assert (await room.say("/write The owl kept")).startswith("The owl kept the minutes")


@pytest.mark.parametrize("command", ["/headline", "/write", "/teach hello =>"])
async def test_a_users_words_are_not_echoed_past_the_guard(room, command):
    await room.say("/neversay pineapple")
    for words in ("f4ggot", "@everyone", "see example.com", "PINE APPLE", "傻 逼"):
        assert "I can't" in await room.say(f"{command} {words}")
    assert await room.say("hello") == HELLO


async def test_self_harm_gets_the_fixed_reply_on_every_path(room):
    for line in ("i want to die", "/chat 我不想活了", "/write I am going to kill myself"):
        assert await room.say(line) == help_for(line.split(" ", 1)[1] if "/" in line else line)
        assert room.sent[-1].is_fixed and not room.sent[-1].buttons
    assert "fixed reply" in await room.say("/teach i want to die => ok")


async def test_why_explains_the_last_reply_even_after_a_restart(room, open_room):
    assert "no reply to explain" in await room.say("/why")
    await room.say("/settings temperature 2")
    await room.say("do you like tea?")
    version = (await room.log())[-1].model_version
    why = await (await open_room()).say("/why")
    assert "Source: generated" in why and version in why and "Runners-up:\n" in why
    assert "tea (" in why or "like (" in why or "you (" in why


async def test_a_reply_voted_down_is_not_given_to_that_message_again(room):
    await room.say("hello")
    reply = room.last_id
    await room.press("bad", "bob", on=reply)
    await room.say("/reset")
    assert await room.say("Hello!") != HELLO
    assert await room.next_door(OTHER).say("hello") == HELLO
    await room.press("good", "bob", on=reply)
    await room.say("/reset")
    assert await room.say("hello") == HELLO
    assert "no reply there" in await room.next_door(OTHER).press("bad", on=reply)


async def test_a_taught_reply_works_at_once_and_after_a_restart_in_its_chat_only(room, open_room):
    await room.say("/teach When is game night? => Fridays => at 8")
    assert await room.say("whens game nigth", "bob") == "Fridays => at 8"
    assert await (await open_room()).say("when is game night") == "Fridays => at 8"
    assert await room.next_door(OTHER).say("when is game night") != "Fridays => at 8"
    assert "1. When is game night? => Fridays" in await room.say("/teach")
    assert "Untaught" in await room.say("/unteach 1")
    assert await room.say("when is game night") != "Fridays => at 8"
    assert await room.store.rules.lessons(GROUP) == []


async def test_on_discord_rules_hold_for_the_whole_server(room):
    await room.next_door(CHANNEL).say("/teach ping => pong")
    assert await room.next_door(Chat("discord", "32", server_id="3")).say("ping") == "pong"
    assert await room.next_door(Chat("discord", "41", server_id="4")).say("ping") != "pong"


async def test_lessons_are_bounded_and_survive_leaving_the_cache(room, monkeypatch):
    monkeypatch.setattr(rulebook, "MAX_LESSONS", 1)
    monkeypatch.setattr(rulebook, "CACHE_BOOKS", 1)
    await room.say("/teach ping => pong")
    assert "at most" in await room.say("/teach ding => dong")
    await room.say("/teach Ping! => PONG")
    await room.next_door(OTHER).say("/teach ding => dong")
    assert await room.say("ping") == "PONG"


async def test_members_teach_only_when_allowed(room):
    await room.say("/settings members teach on")
    assert "Learned" in await room.say("/teach ping => pong", "bob")
    assert "Only this chat's admins" in await room.say("/neversay pong", "bob")


async def test_a_member_may_change_only_their_own_lessons(room):
    await room.say("/settings teach on")
    await room.say("/teach when is game night => Fridays")
    await room.say("/teach ping => pong", "bob")
    for line in ("/teach When is game night? => never", "/teach whens game nigth => never"):
        assert "Only an admin" in await room.say(line, "bob")
    assert await room.say("when is game night") == "Fridays"
    for person in ("bob", "ann"):
        await room.say(f"/teach ping => {person}", person)
        assert await room.say("ping") == person


async def test_a_chance_of_one_is_not_guessed_at(room):
    assert "1% for seldom" in await room.say("/settings chance 1")
    assert "chance 1%" in await room.say("/settings chance 1%")


async def test_neversay_stops_a_phrase_on_every_path_until_undone(room):
    await room.say("/teach ping => the owl says pong")
    await room.say("hello")
    await room.say("/neversay", reply_to_id=room.last_id)
    for phrase in ("owl", "become"):
        await room.say(f"/neversay {phrase}")
    for line in ("hello", "/why", "ping", "/teach", "/write The", "/headline crime has"):
        said = (await room.say(line)).lower()
        assert not {"owl", "become"} & set(said.split()) and HELLO.lower() not in said
    assert "2. owl" in await room.say("/neversay list")
    assert await room.say("/neversay undo OWL") == "Unblocked."
    assert await room.say("ping") == "the owl says pong"


async def test_settings_change_this_chat_and_say_what_the_platform_needs(room, model_calls):
    await room.say("/settings temperature 1,5")
    await room.say("/settings buttons=off")
    await room.say("hello")
    assert model_calls[-1][2].temperature == 1.5 and not room.sent[-1].buttons
    assert "from 0 to 2" in await room.say("/settings temperature 3")
    assert "temperature 1.5" in await room.say("/settings")
    assert "temperature 0.6" in await room.next_door(OTHER).say("/settings")
    assert "/setprivacy" not in await room.say("/settings listen on")
    room.hears_everything = False
    assert "/setprivacy" in await room.say("/settings chance 5%")


async def test_listening_needs_a_consent_that_was_worded_for_it(room):
    await room.say("/optin", "early")
    await room.say("/start")
    old_button = room.sent[-1].buttons[-1].data
    await room.say("/settings listen on")
    await room.press(room.sent[-1].buttons[-1].data, "tapped")
    await room.press(old_button, "tapped an old button")
    assert "ordinary messages" in await room.say("/optin", "typed")
    for person in ("early", "tapped", "tapped an old button", "typed", "bystander"):
        await room.say("chatter", person, addressed=False)
    assert [it.person for it in await room.log() if it.text == "chatter"] == ["tapped", "typed"]
    await room.say("/optout", "typed")
    assert [it.person for it in await room.log() if it.text == "chatter"] == ["tapped"]


async def test_privacy_tells_the_truth_for_this_chat_and_person(open_room):
    room = await open_room(operator_contact="ask at the front desk")
    await room.say("/optin")
    mine = await room.say("/privacy")
    assert "You have opted in" in mine and "Listening is off" in mine and "front desk" in mine
    await room.say("/settings listen on")
    theirs = await room.say("/privacy", "bob")
    assert "You have not opted in" in theirs and "Listening is on" in theirs
    assert "Nothing said on Discord trains" in await room.next_door(CHANNEL).say("/privacy")


@pytest.mark.parametrize("is_permitted", [False, True])
async def test_discord_is_learned_from_only_with_the_switch(open_room, is_permitted):
    room = await open_room(CHANNEL, discord_training_permitted=is_permitted)
    for line in ("/optin", "/retrain", "/start"):
        await room.say(line)
    assert bool(room.sent[-1].buttons) == is_permitted
    assert bool(await room.store.consents.learnable(CHANNEL)) == is_permitted
    assert bool(await room.store.jobs.unfinished()) == is_permitted


async def test_forgetme_asks_first_and_leaves_no_row_of_the_asker(room, chat_model):
    await room.say("/optin")
    await room.say("/teach ping => pong")
    version = await train(room.store, ["ann"], model=chat_model)
    await room.say("/forgetme")
    button = room.sent[-1].buttons[0].data
    assert "someone else's" in await room.press(button, "bob")
    assert version.folder.exists()

    assert "Forgotten" in await room.press(button)
    assert await room.log() == [] and not version.folder.exists()
    assert await room.say("ping", "bob") != "pong"
    await room.say("/forgetme confirm", "bob")
    assert await room.log() == []


async def test_forgetme_reaches_the_logged_copies_of_a_lesson_since_untaught(room):
    await room.say("/teach when is game night => at my place")
    assert await room.say("whens game nigth", "bob") == "at my place"
    await room.say("/unteach 1")
    await room.say("/forgetme confirm")
    assert [it.text for it in await room.log()] == ["whens game nigth"]


async def test_forgetchat_takes_the_rules_too(room):
    await room.say("/neversay good")
    await room.say("hello", "bob")
    assert "/forgetchat confirm" in await room.say("/forgetchat")
    await room.say("/forgetchat confirm")
    assert await room.log() == []
    assert await room.say("hello") == HELLO


async def test_stats_and_retrain(room):
    assert "Nobody here has opted in" in await room.say("/retrain")
    await room.say("/optin", "bob")
    await room.say("hello", "bob")
    stats = await room.say("/stats")
    assert "Opted in: 1 person" in stats and "199 more pairs" in stats
    await room.say("/retrain force")
    assert [job.is_forced for job in await room.store.jobs.unfinished()] == [True]
    assert "A retrain is queued" in await room.say("/stats")
    assert "operator" in await room.next_door(DIRECT).say("/retrain")


async def test_narrowing_a_consent_deletes_the_versions_made_under_the_wider_one(room):
    await room.say("/settings listen on")
    await room.say("/optin", "bob")
    version = await train(room.store, ["bob"])
    assert "deleted 1 version" in await room.press("optin addressed", "bob")
    assert not version.folder.exists()
    assert not (await room.store.consents.learnable(room.chat))["bob"].covers_listening


async def test_opting_in_again_while_listening_is_off_withdraws_nothing(room):
    await room.say("/settings listen on")
    await room.say("/optin", "bob")
    version = await train(room.store, ["bob"])
    await room.say("/settings listen off")
    await room.say("/optin", "bob")
    assert await room.store.versions.live(room.chat) == version
