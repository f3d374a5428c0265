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
    ],
)
def test_cleaning(cleaning, text, cleaned):
    assert clean([text], cleaning) == [cleaned]


def test_unknown_name_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'tweet'"):
        steps_of("tweets")
    with pytest.raises(ValueError, match="Did you mean 'lower'"):
        steps_of(["mask_links", "lowre"])
