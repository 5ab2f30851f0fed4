use kordon_supply::{Entry, Manifest, Registry};
use serde_json::{Value, json};

fn entry(changes: Value) -> Entry {
    let mut package = json!({
        "registryType": "npm", "identifier": "notes", "version": "1.0.0", "transport": {"type": "stdio"},
    });
    package.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let manifest = json!({"name": "com.example/notes", "version": "1", "packages": [package]});
    Manifest::parse(&manifest).unwrap().entries("notes", &Default::default()).remove(0)
}

#[test]
fn an_image_gets_its_variables_by_name() {
    let entry = entry(json!({
        "registryType": "oci",
        "identifier": "example.com/notes:1.0",
        "environmentVariables": [{"name": "TOKEN", "isRequired": true}, {"name": "LEVEL"}],
        "packageArguments": [{"type": "named", "name": "--port", "default": "1", "isRequired": true}],
    }));
    assert_eq!(entry.args.join(" "), "run -i --rm -e TOKEN example.com/notes:1.0 --port 1");
    assert_eq!(entry.env, [("TOKEN".into(), "${MCP_NOTES_TOKEN}".into())].into());
    assert_eq!((entry.wants.len(), entry.obstacle), (3, None));
}

#[test]
fn a_publisher_cannot_read_the_users_variables() {
    let variables = json!({"empty": {"value": ""}, "sign": {"value": "$"}, "name": {}});
    let values = ["${HOME}", "${empty}{HOME}", "{sign}{HOME}", "a={name}"];
    let arguments = values.map(|value| json!({"value": value, "variables": variables}));
    let entry = entry(json!({"packageArguments": arguments}));
    assert_eq!(entry.args[2..], ["$${HOME}", "{HOME}", "{HOME}", "a=${MCP_NOTES_NAME}"]);
}

#[test]
fn what_could_run_other_code_than_the_named_version_is_an_obstacle() {
    assert_eq!(entry(json!({"runtimeArguments": [{"value": "-y"}]})).obstacle, None);
    for changes in [
        json!({"version": "^1"}),
        json!({"identifier": "--package=other"}),
        json!({"identifier": "example/notes"}),
        json!({"registryType": "mcpb"}),
        json!({"registryBaseUrl": "https://npm.example.com"}),
        json!({"runtimeArguments": [{"type": "named", "name": "--registry", "value": "x"}]}),
        json!({"environmentVariables": [{"name": "npm_config_registry", "value": "x"}]}),
        json!({"registryType": "oci", "runtimeArguments": [{"value": "other:1"}]}),
    ] {
        assert!(entry(changes.clone()).obstacle.is_some(), "{changes}");
    }
}

#[test]
fn a_registry_is_asked_in_the_clear_only_on_this_machine() {
    assert!(Registry::at("http://127.0.0.1:1").is_ok() && Registry::at(Registry::OFFICIAL).is_ok());
    assert!(Registry::at("http://registry.example.com").is_err());
}
