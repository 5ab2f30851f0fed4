//! Arguments that are bound to the caller.

use serde_json::{Value, json};

use super::support::Rig;
use crate::harness::text_of;

/// Checks each pair of what is given and what the server gets, and that `foreign` ones are refused.
#[track_caller]
fn check(bind: &str, schema: Value, flags: &[&str], own: &[[Value; 2]], foreign: &[Value]) {
    let rig = Rig::with_schemas([("list_orders", schema)], bind);
    let serving = rig.home.serve();
    let caller = &mut rig.caller(&serving, flags);
    for [given, sent] in own {
        let result = rig.call(caller, "allow", "list_orders", given.clone());
        assert_eq!(text_of(&result), sent.to_string());
    }
    for given in foreign {
        rig.call(caller, "deny", "list_orders", given.clone());
    }
}

#[test]
fn it_is_checked_or_filled_in() {
    let own = json!({"user_id": 7});
    check(
        "bind.user_id = 'identity'",
        json!({"properties": {"user_id": {"type": "integer"}}, "required": ["user_id"]}),
        &["7"],
        &[own.clone(), json!({}), json!({"user_id": null})].map(|given| [given, own.clone()]),
        &[
            json!({"user_id": 4412}),
            json!({"USER_ID": 4412}),
            json!({"userId": 4412}),
            json!({"u\u{17f}er_id": 4412}),
        ],
    );
}

#[test]
fn it_is_found_behind_references_and_choices() {
    let filter = json!({"anyOf": [{"$ref": "#/$defs/Filter"}, {"type": "null"}]});
    let own = json!({"filter": {"user": "ann"}});
    check(
        "bind.'filter.user' = 'identity'",
        json!({"properties": {"filter": filter}, "$defs": {"Filter": {"properties": {"user": {}}}}}),
        &["ann"],
        &[json!({}), json!({"filter": {}})].map(|given| [given, own.clone()]),
        &[
            json!({"filter": {"user": "bob"}}),
            json!({"filter": [{"user": "ann"}, {"user": "bob"}]}),
        ],
    );
}

#[test]
fn an_empty_list_does_not_stand_for_everyone() {
    check(
        "bind.users = 'identity'",
        json!({"properties": {"users": {"type": "array", "items": {"type": "string"}}}}),
        &["ann"],
        &[json!({}), json!({"users": []})].map(|given| [given, json!({"users": ["ann"]})]),
        &[json!({"users": ["ann", "bob"]})],
    );
}

#[test]
fn a_caller_without_an_agent_cannot_pass_for_one() {
    let (bind, schema) = ("bind.bot = 'agent'", json!({"properties": {"bot": {}}}));
    check(
        bind,
        schema.clone(),
        &["ann", "--agent", "b1"],
        &[[json!({}), json!({"bot": "b1"})]],
        &[],
    );
    check(bind, schema, &["ann"], &[], &[json!({}), json!({"bot": ""})]);
}
