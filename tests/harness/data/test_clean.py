import emoji
import pytest

from harness.data.clean import clean, steps_of


@pytest.mark.parametrize(
    ("cleaning", "text", "cleaned"),
    [
        ("none", " As  it is ", " As  it is "),
        ("tweet", " @Ann_1 see\n HTTPS://t.co/a?b=@c www.x.org ", "@user see http http"),
        ("tweet", "awww.nice, ann@example.org", "awww.nice, ann@example.org"),
        ("bag_of_words", "RT @ann: The 2nd FILM isn't #good http://t.co/a", "film not"),
        ("bag_of_words", "I don’t like art, no-nor cake!", "not like art no nor cake"),
        (["tweet", "lower"], "Hi  @Ann", "hi @user"),
        (
            "emoji_words",
            "So😂👍🏽 in 🇫🇷",
            "So face with tears of joy thumbs up medium skin tone in france",
        ),
        (
            "emoji_words",
            "Ok:) :-(( ;) :D xD &lt;3 :'( :/",
            "Ok smile sad wink laugh laugh heart cry unsure",
        ),
        ("emoji_words", "At 10:30 (&quot;a&quot;) http://a.b/?c=d C:\\a <3.5 re:post", None),
        ("emoji_words", "日本語のまま ∑ é", None),
        (
            "marked_negation",
            "@Ann I DON’T like @bo's #café, sooo bad!!! www.a.b",
            "<USER> i don't NOT_like <USER> NOT_s NOT_cafe soo bad <URL>",
        ),
        (
            "marked_negation",
            "Not 'good' 😀. Nothing's 1000 knots",
            "not NOT_good NOT_grinning NOT_face nothing's NOT_1000 NOT_knots",
        ),
        (
            "marked_negation",
            "i dont think it's ok; want more",
            "i dont NOT_think NOT_it's NOT_ok want more",
        ),
        ("plain_words", "@ann The #Film isn't &quot;good&quot; http://t.co/a", "film not good"),
    ],
)
def test_cleaning(cleaning, text, cleaned):
    assert clean([text], cleaning) == [cleaned or text]


def test_every_emoji_gets_its_name():
    for picture, about in emoji.EMOJI_DATA.items():
        name = about["en"].strip(":").replace("_", " ").lower()
        assert clean([f"a{picture}b"], "emoji_words") == [f"a {name} b".replace("  ", " ")]


def test_unknown_name_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'tweet'"):
        steps_of("tweets")
    with pytest.raises(ValueError, match="Did you mean 'lower'"):
        steps_of(["mask_links", "lowre"])
