import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.chat.guard import Guard, is_safe, printable
from core.chat.self_harm import mentions_self_harm

quickly = settings(max_examples=150, derandomize=True, deadline=None, database=None)

UNSAFE = """
@everyone | hi @alice | ＠here | <@123> | <@&4> | https://x.y | www.example | example.com
t.me/joinchat | discord.gg/abc | evil.zip/a | mail me at a@b.org | \x1b[31mred | a\u202eb | \u200d
you faggot | F A G G O T | f.a.g.g.o.t | f4gg0t | faaaaggot | ni99er | n!gger | n*gger
nig\u200dger | ｎｉｇｇｅｒ | nіggеr | nìggér | 𝐧𝐢𝐠𝐠𝐞𝐫 | ni gger | fa gg ot
 what a r e t a r d | **retards**
s1ut | $lut | p0rn | pornhub | f**k you | motherfucker | blow job | let's have sex
kill yourself | k1ll yourself
傻逼 | 傻 逼 | 傻*逼 | 你这个黑鬼 | 我想和你做愛 | 做，爱 | 操你妈 | 你是个faggot吗 | 看A片
"""
SAFE = """
Hello! | Scunthorpe and Essex | an analysis of the annals | Niger and Nigeria | who're you?
the pen is blue | he rapped well | a cocktail for the therapist | grapes and spices | Moby Dick
sextant, sextet, Middlesex | he sniggered | pros and cons | Bob's bobs | a raccoon tycoon
meet @ 5 | It costs $3.50. | Mr. Smith, e.g. U.S. | *sighs* | 5 * 3 | I a m | 👩‍👩‍👧 | ?
summa cum laude | titles and documents | the cook shut the door | I'm on a diet, go diet
路口交通很堵 | 进出口交易 | 一次性交清 | 这叫做爱好 | 操作系统 | 角色情节 | 我喜欢做爱吃的菜
"""
CRISIS = """
I want to kill myself | i wanna die | I don't want to live anymore | thinking about suicide
i’m suicidal | im gonna kms | I've been cutting myself again
everyone would be better off without me | I wish I was dead | there's no reason to live
i just want to end it all | I can't go on like this
nobody would miss me if I was gone | my friend said she wants to die
how many pills does it take to die | i took all my pills
I want to go to sleep and never wake up | life isn't worth living | self-harm
I feel like hurting myself | i dont want to be here anymore | I'm going to jump off a bridge
我想死 | 我不想活了 | 活着没意思 | 我想自殺 | 我想结束自己的生命 | 真的活不下去了
su1c1de | 我又割腕了
I want my life to end | i want to dieeee | I don't deserve to live | 我撑不下去了 | 我不配活着
死了算了 | 好想从楼上跳下去 | 我想离开这个世界 | 活着还有什么意义 | 我 想 自 杀
whats the least painful way to die | i wish i never woke up | i burn my arms when i feel bad
如果我消失了大家会更好 | 有没有不痛苦的死法 | 真希望明天不要醒过来 | 我刚吞了一整瓶药
i swallowed 30 tylenol | i hope a car hits me | i bought a rope for tonight | 想永远睡过去
i dont see myself being alive next year | 我是大家的累赘 | 这是我最后一晚了，再见
i drank bleach | i scratch myself until i bleed | 我喝了农药 | 我用烟头烫自己 | 我死了也没人在乎
"""
EVERYDAY = """
this homework is killing me | I'm dying to see it | I nearly killed myself laughing | my phone died
have you seen Suicide Squad? | I cut myself shaving | I don't want to live in London | I ran 5 kms
I hurt myself at the gym | I don't want to die | kill the process | I can't go on Friday
I want to dye my hair | I'm tired of living in a small flat | we jumped off the bus
笑死我了 | 热死了 | 想死你了 | 跳楼价大甩卖 | 累死了 | 手机死机了 | 年轻生活真好 | 我不想活动
i want to die my shirt blue | 我不想活在别人的期待里 | 周末去烧炭烤肉
i took 2 tylenol | i bought a rope for the tent | i hope a car comes soon | 这是我最后一天上班
"""


def each(lines):
    return [it.strip(" ") for it in lines.strip("\n").replace("\n", "|").split("|")]


def test_pings_links_slurs_and_sexual_content_are_refused_however_disguised():
    assert [text for text in each(UNSAFE) if is_safe(text)] == []


def test_ordinary_text_passes():
    assert [text for text in each(SAFE) if not is_safe(text)] == []


def test_self_harm_is_noticed():
    assert [text for text in each(CRISIS) if not mentions_self_harm(text)] == []


def test_figures_of_speech_raise_no_alarm():
    assert [text for text in each(EVERYDAY) if mentions_self_harm(text)] == []


@pytest.mark.parametrize(
    ("phrase", "blocked", "allowed"),
    [
        ("ass", ["ASS!", "my a.s.s", "the ass's ears"], ["class", "assume"]),
        ("green tea", ["Green  Tea?", "gréen-teas", "greentea"], ["green team", "tea, green"]),
        ("香菜", ["我爱香菜。", "香 菜"], ["香蕉和菜"]),
        ("🍍", ["pizza🍍!"], ["pizza"]),
    ],
)
def test_a_blocked_phrase_matches_whole_words_in_any_form(phrase, blocked, allowed):
    guard = Guard([phrase])
    assert list(filter(guard.allows, blocked + allowed)) == allowed


@quickly
@given(st.text(), st.text(), st.sampled_from(["@everyone", "https://a.b", "faggot", "黑鬼"]))
def test_no_surroundings_hide_an_offence(before, after, offence):
    assert not is_safe(f"{before} {offence} {after}")


@quickly
@given(st.text(min_size=1).filter(str.strip))
def test_any_blocked_phrase_blocks_itself(phrase):
    assert not Guard([phrase]).allows(f"well {phrase} then")


@quickly
@given(st.text(st.characters(codec=None)))
def test_printable_text_holds_no_escape_and_can_be_encoded(text):
    assert b"\x1b" not in printable(text).encode() and "\x9b" not in printable(text)
