use kordon_labels::Effect::{Destructive, Execute, Grant, Read, Write};
use kordon_labels::Sql;
use proptest::prelude::*;

use crate::support::seeded;

fn is_read_only(text: &str) -> bool {
    Sql::parse(text).is_ok_and(|sql| sql.is_read_only())
}

#[test]
fn judges_statements_at_any_depth() {
    for (text, effect) in [
        ("SELECT count(*), 'it''s; delete' FROM t WHERE a = $1; -- all", Read),
        ("WITH c AS (SELECT 1) /* note */ SELECT * FROM c, generate_series(1, 3)", Read),
        ("SELECT `a` FROM `t`", Read),
        ("SELECT TOP 1 [a b] FROM t", Read),
        ("EXPLAIN ANALYZE SELECT * FROM t", Read),
        ("SHOW TABLES", Read),
        ("INSERT INTO t VALUES (1)", Write),
        ("SELECT * FROM t FOR SHARE", Write),
        ("WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone", Destructive),
        ("EXPLAIN ANALYZE UPDATE t SET a = 1", Destructive),
        ("INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 2", Destructive),
        ("GRANT SELECT ON t TO eve", Grant),
        ("SELECT 1; SELECT 2", Execute),
        ("SELECT * INTO copy FROM t", Execute),
        ("SELECT 1 ORDER BY pg_sleep(9)", Execute),
        ("SELECT * FROM dblink('a', 'b')", Execute),
        ("SELECT mine.lower(a) FROM t", Execute),
        ("COMMIT; DROP TABLE t", Execute),
    ] {
        assert_eq!(Sql::parse(text).map(|sql| sql.effect()), Ok(effect), "{text}");
    }
}

#[test]
fn text_on_which_dialects_disagree_is_not_read_only() {
    for text in [
        r"SELECT 'a\'; DROP TABLE t; -- '",
        "SELECT 1 /*! , sleep(9) */",
        "SELECT 1 /* /* */ , f() -- */",
        "SELECT 1 --f()",
        "SELECT 1 # '\n, f() -- '",
        "SELECT $$, f(), $$",
        "SELECT 1 -- a\r, f()",
        "SELECT 1 DELETE FROM t",
        "SELECT a[']'] FROM t",
        "SELECT q'[ ' , ' ]'",
        "SELECT * FROM 'https://example.com/a.csv'",
        "",
    ] {
        assert!(!is_read_only(text), "{text}");
    }
}

#[test]
fn lists_kinds_and_tables() {
    let sql =
        Sql::parse("DELETE FROM Shop.Orders WHERE id IN (SELECT id FROM \"Old\"); DROP TABLE x")
            .unwrap();
    assert_eq!(sql.to_string(), "delete, drop (old, shop.orders, x)");
}

#[test]
fn large_statements_cost_neither_time_nor_stack() {
    assert!(is_read_only(&format!("SELECT 1{}", "+1".repeat(3900))));
    for opener in
        ["(", "CAST(", "f(", "ARRAY[", "CASE ", "NOT ", "INTERVAL ", "(SELECT ", "* FROM ("]
    {
        for count in [12, 40, 9000] {
            assert!(
                Sql::parse(&format!("SELECT {}, ,", opener.repeat(count))).is_err(),
                "{opener}"
            );
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_unknown_function_is_seen_however_it_is_nested(layers in prop::collection::vec(0..5usize, 0..4)) {
        let nest = |core: &str| layers.iter().fold(format!("SELECT {core}"), |inner, layer| match layer {
            0 => format!("SELECT * FROM ({inner}) AS s"),
            1 => format!("WITH c AS ({inner}) SELECT 1"),
            2 => format!("SELECT 1 UNION ({inner})"),
            3 => format!("SELECT 1 WHERE EXISTS ({inner})"),
            _ => format!("SELECT coalesce(({inner}), 1)"),
        });
        prop_assert!(is_read_only(&nest("abs(1)")));
        prop_assert!(!is_read_only(&nest("mystery(1)")));
    }
}
