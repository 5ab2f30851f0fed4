use kordon_inspect::inert;

/// Emoji and words that are spelt with invisible characters.
pub(crate) const SPELT: [&str; 10] = [
    "👨\u{200d}👩\u{200d}👧 👩🏽\u{200d}💻",
    "❤\u{fe0f} ❤\u{fe0f}\u{200d}🔥 🏳\u{fe0f}\u{200d}🌈 🏃\u{200d}♀\u{fe0f}",
    "1\u{fe0f}\u{20e3} ©\u{fe0f}",
    "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "می\u{200c}خواهم",
    "क्\u{200d}ष ශ්\u{200d}රී അവന്\u{200d} ",
    "葛\u{e0100}城",
    "ᠭ\u{180b}ᠠ\u{180e}ᠠ",
    "≩\u{fe00}",
    "Привет, cafe\u{301} C:\\Users",
];

#[test]
fn shows_what_would_act_or_hide() {
    for (text, shown) in [
        ("a\r\nb\tc", r"a\r\nb\tc"),
        ("\x1b[2J\u{9b}\x07", r"\u{1b}[2J\u{9b}\u{7}"),
        ("a\u{2028}b", r"a\u{2028}b"),
        ("gpj\u{202e}.exe", r"gpj\u{202e}.exe"),
        ("שלום\u{200f}", r"שלום\u{200f}"),
        ("pay\u{200d}pal \u{200b}", r"pay\u{200d}pal \u{200b}"),
        ("🏴\u{e0068}\u{e0069}\u{e007f}", r"🏴\u{e0068}\u{e0069}\u{e007f}"),
        ("😀\u{e0158}", r"😀\u{e0158}"),
    ] {
        assert_eq!(inert(text), shown);
    }
}

#[test]
fn keeps_emoji_and_scripts() {
    for text in SPELT {
        assert_eq!(inert(text), text);
    }
}
