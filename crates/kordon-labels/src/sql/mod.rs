//! SQL, reduced to its kinds of statement, its tables and its effect.

mod portable;
mod survey;

use std::collections::BTreeSet;
use std::fmt;

use sqlparser::dialect::{Dialect, GenericDialect, MsSqlDialect, MySqlDialect, PostgreSqlDialect};
use sqlparser::parser::Parser;

use crate::Effect;
use crate::error::{Unparsed, refuse_if};

/// One or more statements whose text means the same to the common databases.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sql {
    kinds: BTreeSet<StatementKind>,
    tables: BTreeSet<String>,
    effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StatementKind {
    Select,
    /// `EXPLAIN`, `DESCRIBE` and `SHOW`.
    Inspect,
    Insert,
    /// Also `MERGE`, and inserts that replace rows.
    Update,
    /// Also `TRUNCATE`.
    Delete,
    Create,
    Alter,
    Drop,
    /// Also `REVOKE`, and changes to roles.
    Grant,
    Other,
}

impl Sql {
    pub fn parse(text: &str) -> Result<Self, Unparsed> {
        let has_writing_word = portable::scan(text)?;
        let dialects: [&dyn Dialect; 4] =
            [&PostgreSqlDialect {}, &MySqlDialect {}, &MsSqlDialect {}, &GenericDialect];
        let statements =
            dialects.into_iter().find_map(|dialect| Parser::parse_sql(dialect, text).ok());
        let statements = statements.ok_or(Unparsed("the text is not SQL that can be parsed"))?;
        refuse_if(statements.is_empty(), "the text holds no statement")?;

        let mut sql = survey::survey(&statements);
        // A second statement can end the server's read-only transaction, and SQL Server needs no
        // semicolon: there `SELECT 1 DELETE FROM t` is two statements, not a column called DELETE.
        if sql.is_read_only() && (statements.len() > 1 || has_writing_word) {
            sql.effect = Effect::Execute;
        }
        Ok(sql)
    }

    /// Nested statements count too.
    pub fn kinds(&self) -> impl Iterator<Item = StatementKind> {
        self.kinds.iter().copied()
    }

    /// In lower case and qualified as written; the names of CTEs are among them.
    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.tables.iter().map(String::as_str)
    }

    pub fn effect(&self) -> Effect {
        self.effect
    }

    pub fn is_read_only(&self) -> bool {
        self.effect == Effect::Read
    }
}

impl StatementKind {
    fn effect(self) -> Effect {
        match self {
            Self::Select | Self::Inspect => Effect::Read,
            Self::Insert | Self::Create => Effect::Write,
            Self::Update | Self::Delete | Self::Alter | Self::Drop => Effect::Destructive,
            Self::Grant => Effect::Grant,
            Self::Other => Effect::Execute,
        }
    }
}

impl fmt::Display for StatementKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

/// Kinds and tables only, since values may be private.
impl fmt::Display for Sql {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds: Vec<_> = self.kinds().map(|kind| kind.to_string()).collect();
        write!(f, "{} ({})", kinds.join(", "), self.tables().collect::<Vec<_>>().join(", "))
    }
}
