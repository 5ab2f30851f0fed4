//! Searching a small catalog, and writing its signatures.

use kordon_search::{Index, declaration, signature};
use serde_json::{Map, Value, json};

const TOOLS: [(&str, &str, &str); 7] = [
    ("disk", "listDirectory", "Lists the entries of a directory."),
    ("disk", "delete_file", "Deletes one file."),
    ("disk", "read_file", "Reads one file. Does not delete the file."),
    ("forge", "list-pull-requests", "Lists pull requests."),
    ("forge", "create_issue", "Creates an issue."),
    ("tracker", "create_issue", "Creates an issue."),
    ("web", "getHTTPHeaders", ""),
];

fn search(query: &str, limit: usize, keep: impl Fn(usize) -> bool) -> Vec<usize> {
    let tools = TOOLS.map(|(at, name, about)| (at, json!({"name": name, "description": about})));
    Index::new(tools.iter().map(|(server, tool)| (*server, tool))).search(query, limit, keep)
}

#[test]
fn the_right_tool_comes_first() {
    for (query, expected) in [
        ("delete_file", 1),
        ("listing directories", 0),
        ("http header", 6),
        ("erase a document", 1),
        ("show my PRs", 3),
        ("new tracker ticket", 5),
        ("new forge ticket", 4),
    ] {
        assert_eq!(search(query, 1, |_| true), [expected], "{query}");
    }
}

#[test]
fn what_is_not_kept_takes_no_place() {
    assert_eq!(search("create issue", 1, |_| true), [4]);
    assert_eq!(search("create issue", 1, |tool| tool != 4), [5]);
}

#[test]
fn nothing_is_found_without_a_meaningful_match() {
    for query in ["", "of the", "zebra", "日本語 é"] {
        assert!(search(query, 5, |_| true).is_empty(), "{query}");
    }
    let odd = [json!(null), json!({"name": 1, "inputSchema": []})];
    assert!(Index::new(odd.iter().map(|it| ("", it))).search("name", 5, |_| true).is_empty());
}

#[test]
fn a_signature_is_brief_and_a_declaration_is_full() {
    let tool = json!({
        "description": "Finds notes, e.g. by\n tag. Newest */ first.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "sort-by": {"enum": ["age", "size"]},
                "tags": {"type": "array", "items": {"type": ["string", "null"]}},
                "page": {"$ref": "#/$defs/page", "description": "Where to start"},
            },
            "required": ["tags"],
            "$defs": {"page": {"properties": {"at": {"type": "integer"}}}},
        },
        "outputSchema": {"type": "object", "properties": {"next": {"$ref": "#"}}},
    });
    assert_eq!(
        signature("find", &tool),
        r#"find({tags: (string | null)[], "sort-by"?: "age" | "size", page?: object}) // Finds notes, e.g. by tag."#
    );
    assert_eq!(
        declaration("find", &tool),
        "/** Finds notes, e.g. by tag. Newest * / first. */ find(args: {\"sort-by\"?: \"age\" | \
         \"size\", tags: (string | null)[], /** Where to start */ page?: {at?: number}}): \
         Promise<{next?: any}>"
    );
    assert_eq!(signature("ping", &Value::Null), "ping()");
}

#[test]
fn a_huge_definition_is_cut_short() {
    let next = |n| json!({"$ref": format!("#/$defs/{}", n + 1)});
    let members = |n| (0..50).map(|key| (format!("k{key}"), next(n))).collect::<Map<_, _>>();
    let levels: Vec<_> = (0..50).map(|n| json!({"properties": members(n)})).collect();
    let tool = json!({
        "description": "long\u{2028}".repeat(10_000),
        "inputSchema": {"$ref": "#/$defs/0", "$defs": levels},
    });
    let line = signature("f", &tool);
    assert!(line.chars().count() <= 461 && line.contains(", …})"), "{line}");
    assert!(!line.contains('\u{2028}'));
    assert!(declaration("f", &tool).len() < 20_000);
}
