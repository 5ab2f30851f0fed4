//! Collects what parsed statements touch, at any depth.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::ops::ControlFlow::{self, Continue};

use sqlparser::ast::{Expr, ObjectName, Query, Select, Statement, TableFactor, Visit, Visitor};

use super::{Sql, StatementKind};
use crate::Effect;
use crate::text::Words;

/// Built-in functions that change nothing and reach no file or host.
const PURE_FUNCTIONS: Words = Words(
    "count sum avg min max stddev stddev_pop stddev_samp variance var_pop var_samp corr median mode bool_and bool_or
     every any_value array_agg string_agg group_concat listagg percentile_cont percentile_disc grouping
     row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value
     coalesce nullif ifnull isnull nvl if iif greatest least typeof pg_typeof row array
     abs ceil ceiling floor round trunc mod power pow sqrt exp ln log log10 sign pi random rand width_bucket
     lower upper initcap length len char_length octet_length concat concat_ws substr substring left right trim ltrim
     rtrim btrim lpad rpad replace reverse translate split_part strpos instr position format starts_with md5 hex
     regexp_replace regexp_match regexp_matches regexp_like to_char to_number to_tsvector to_tsquery plainto_tsquery
     now current_date current_time current_timestamp localtime localtimestamp getdate curdate age date time datetime
     date_trunc date_part date_format date_add date_sub dateadd datediff timestampdiff strftime julianday year month
     day hour minute to_date to_timestamp make_date make_interval timezone from_unixtime unix_timestamp
     array_length array_to_string string_to_array array_position cardinality unnest generate_series
     to_json to_jsonb row_to_json json_agg jsonb_agg json_object json_array json_build_object jsonb_build_object
     json_extract json_value json_each jsonb_each json_array_length jsonb_array_length json_array_elements
     jsonb_array_elements jsonb_array_elements_text jsonb_object_keys jsonb_typeof jsonb_pretty
     version database current_database current_schema current_user session_user format_type obj_description
     col_description pg_size_pretty pg_relation_size pg_total_relation_size pg_database_size pg_table_size
     pg_get_indexdef pg_get_constraintdef pg_get_viewdef pg_get_expr",
);

pub(super) fn survey(statements: &[Statement]) -> Sql {
    let mut survey =
        Survey(Sql { kinds: BTreeSet::new(), tables: BTreeSet::new(), effect: Effect::Read });
    for statement in statements {
        let Continue(()) = statement.visit(&mut survey);
    }
    survey.0
}

struct Survey(Sql);

impl Survey {
    fn raise(&mut self, effect: Effect) {
        self.0.effect = self.0.effect.max(effect);
    }

    fn call(&mut self, function: &ObjectName) {
        let name = normal_name(function);
        if !PURE_FUNCTIONS.has(name.strip_prefix("pg_catalog.").unwrap_or(&name)) {
            self.raise(Effect::Execute);
        }
    }
}

impl Visitor for Survey {
    type Break = Infallible;

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<Infallible> {
        let kind = kind_of(statement);
        self.0.kinds.insert(kind);
        self.raise(kind.effect());
        if let Statement::Drop { names, .. } = statement {
            self.0.tables.extend(names.iter().map(normal_name));
        }
        Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Infallible> {
        if !query.locks.is_empty() {
            self.raise(Effect::Write);
        }
        if !query.pipe_operators.is_empty() || query.settings.is_some() {
            self.raise(Effect::Execute);
        }
        Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Infallible> {
        // The destination may be a file on the database's host.
        if select.into.is_some() {
            self.raise(Effect::Execute);
        }
        Continue(())
    }

    fn pre_visit_relation(&mut self, relation: &ObjectName) -> ControlFlow<Infallible> {
        let name = normal_name(relation);
        // DuckDB and others read files and URLs that are named like tables.
        if name.contains(['/', ':'])
            || relation
                .0
                .iter()
                .filter_map(|part| part.as_ident())
                .any(|part| part.quote_style == Some('\''))
        {
            self.raise(Effect::Execute);
        }
        self.0.tables.insert(name);
        Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<Infallible> {
        if let TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. } =
            factor
        {
            self.call(name);
        }
        Continue(())
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<Infallible> {
        match expression {
            Expr::Function(function) => self.call(&function.name),
            Expr::CompoundIdentifier(parts)
                if parts.last().is_some_and(|last| last.value.eq_ignore_ascii_case("nextval")) =>
            {
                self.raise(Effect::Write);
            }
            _ => {}
        }
        Continue(())
    }
}

fn kind_of(statement: &Statement) -> StatementKind {
    match statement {
        Statement::Query(_) => StatementKind::Select,
        Statement::Explain { .. }
        | Statement::ExplainTable { .. }
        | Statement::ShowTables { .. }
        | Statement::ShowColumns { .. }
        | Statement::ShowDatabases { .. }
        | Statement::ShowSchemas { .. }
        | Statement::ShowViews { .. }
        | Statement::ShowCreate { .. }
        | Statement::ShowVariable { .. } => StatementKind::Inspect,
        Statement::Insert(insert)
            if insert.on.is_none()
                && insert.or.is_none()
                && !insert.replace_into
                && !insert.overwrite =>
        {
            StatementKind::Insert
        }
        Statement::Insert(_) | Statement::Update { .. } | Statement::Merge { .. } => {
            StatementKind::Update
        }
        Statement::Delete(_) | Statement::Truncate { .. } => StatementKind::Delete,
        Statement::CreateTable(table) if !table.or_replace && !table.external => {
            StatementKind::Create
        }
        Statement::CreateView(view) if !view.or_replace && !view.or_alter => StatementKind::Create,
        Statement::CreateIndex(_) => StatementKind::Create,
        Statement::AlterTable { .. }
        | Statement::AlterIndex { .. }
        | Statement::AlterView { .. } => StatementKind::Alter,
        Statement::Drop { .. } => StatementKind::Drop,
        Statement::Grant { .. }
        | Statement::Revoke { .. }
        | Statement::CreateRole { .. }
        | Statement::AlterRole { .. } => StatementKind::Grant,
        _ => StatementKind::Other,
    }
}

fn normal_name(name: &ObjectName) -> String {
    let parts = name
        .0
        .iter()
        .map(|part| part.as_ident().map_or_else(|| part.to_string(), |name| name.value.clone()));
    parts.collect::<Vec<_>>().join(".").to_lowercase()
}
