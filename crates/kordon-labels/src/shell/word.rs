//! One shell word: its value if that is fixed, and the commands substituted into it.

use brush_parser::word::{
    self, Parameter, ParameterExpr, TildeExpr, WordPiece, WordPieceWithSource,
};
use brush_parser::{ParserOptions, WordParseError};

use crate::error::{Unparsed, refuse_if};

/// The word parser backtracks over nested brackets, in time that grows exponentially.
const MAX_BRACKETS: usize = 8;

const UNKNOWABLE: Unparsed = Unparsed("the command has an expansion that can hide a program");

pub(super) struct Word {
    pub(super) value: Option<String>,
    pub(super) scripts: Vec<String>,
    /// The text that the parser took for plain, to check that no expansion slipped through.
    plain: String,
}

pub(super) fn check_size(text: &str) -> Result<(), Unparsed> {
    let can_nest = has_opener(text)
        || text.split_once('[').is_some_and(|(name, _)| crate::text::is_made_of(name, "_"));
    refuse_if(
        can_nest && text.matches(['(', '{', '[']).count() > MAX_BRACKETS,
        "a word has too many brackets",
    )
}

pub(super) fn expand(text: &str) -> Result<Word, Unparsed> {
    // Also keeps ordinary words out of the parser's process-wide cache.
    if crate::text::is_made_of(text, "-_./=:,+@") || text == "{}" || text == "[" {
        return Ok(Word {
            value: Some(text.to_owned()),
            scripts: Vec::new(),
            plain: String::new(),
        });
    }
    Word::from_pieces(word::parse(text, &ParserOptions::default()))
}

pub(super) fn here_document(text: &str) -> Result<Word, Unparsed> {
    check_size(text)?;
    refuse_if(text.contains("\\\n"), "a here-document joins lines")?;
    Word::from_pieces(word::parse_heredoc(text, &ParserOptions::default()))
}

impl Word {
    fn from_pieces(
        pieces: Result<Vec<WordPieceWithSource>, WordParseError>,
    ) -> Result<Self, Unparsed> {
        let mut word =
            Self { value: Some(String::new()), scripts: Vec::new(), plain: String::new() };
        word.add(pieces.map_err(|_| UNKNOWABLE)?, false)?;
        refuse_if(has_opener(&word.plain) || word.plain.contains('`'), UNKNOWABLE.0)?;
        Ok(word)
    }

    fn add(&mut self, pieces: Vec<WordPieceWithSource>, quoted: bool) -> Result<(), Unparsed> {
        for WordPieceWithSource { piece, .. } in pieces {
            self.plain.push_str(if let WordPiece::Text(text) = &piece { text } else { " " });
            match piece {
                WordPiece::Text(text) if !quoted && text.contains(['*', '?', '[', '{', '(']) => {
                    self.value = None
                }
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => self.push(&text),
                WordPiece::EscapeSequence(text) => {
                    self.push(text.strip_prefix('\\').unwrap_or(&text))
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => self.push("~"),
                WordPiece::DoubleQuotedSequence(inner) => self.add(inner, true)?,
                WordPiece::BackquotedCommandSubstitution(script)
                    if script.contains(['\\', '`']) =>
                {
                    return Err(UNKNOWABLE);
                }
                WordPiece::CommandSubstitution(script)
                | WordPiece::BackquotedCommandSubstitution(script) => {
                    self.scripts.push(script);
                    self.value = None;
                }
                WordPiece::TildeExpansion(_)
                | WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter:
                        Parameter::Named(_) | Parameter::Positional(_) | Parameter::Special(_),
                    indirect: false,
                }) => self.value = None,
                _ => return Err(UNKNOWABLE),
            }
        }
        Ok(())
    }

    fn push(&mut self, text: &str) {
        if let Some(value) = &mut self.value {
            value.push_str(text);
        }
    }
}

fn has_opener(text: &str) -> bool {
    ["$(", "${", "$["].iter().any(|opener| text.contains(opener))
}
