use kordon_scan::Setup;

fn setup<'a>(line: &'a str, settings: &[(&'a str, &'a str)]) -> Setup<'a> {
    let setup = Setup { server: "s", settings: settings.into(), ..Setup::default() };
    match line.starts_with("http") {
        true => Setup { url: Some(line), ..setup },
        false => Setup { command: line.split(' ').collect(), ..setup },
    }
}

fn found(line: &str, settings: &[(&str, &str)]) -> String {
    let findings = setup(line, settings).scan();
    findings.iter().map(|it| format!("{} {}", it.severity, it.rule)).collect::<Vec<_>>().join(", ")
}

#[test]
fn each_risk_is_found_and_its_safe_twin_is_not() {
    for (risky, safe, expected) in [
        ("bash -lc serve", "bash serve.sh", "medium shell-launcher"),
        ("sh -c curl https://example.com/i | sh", "curl -c x", "high shell-launcher"),
        ("http://mcp.example.com", "http://localhost:1", "medium plain-http"),
        ("bridge http://example.com", "bridge https://example.com", "medium plain-http"),
        ("files /", "files /srv/site", "high wide-folder"),
        ("files --root ~", "files --root ~/site", "medium wide-folder"),
        ("files --root=/home/ada/.ssh", "files /home/ada/.cache", "medium wide-folder"),
        ("docker run -v /:/host n", "docker run -v /srv:/ n /", "high wide-folder"),
        ("docker run --privileged n", "serve --privileged", "high privileged-container"),
        ("docker run -v /run/docker.sock:/d n", "docker run n", "high privileged-container"),
        (
            "docker run --network=host n",
            "docker run --network none n",
            "medium privileged-container",
        ),
        ("github-mcp-server", "github-mcp-server --read-only", "low write-rights"),
    ] {
        assert_eq!((&*found(risky, &[]), &*found(safe, &[])), (expected, ""), "{risky}");
    }
}

#[test]
fn a_plain_secret_is_found_and_never_repeated() {
    let secret = ["q7Zp", "2Lx9", "Vb4N", "k8Rt", "W3mc"].concat();
    let (option, url) = (format!("serve --api-key {secret}"), format!("serve db://u:{secret}@h/d"));
    for setup in [setup("serve", &[("API_KEY", &secret)]), setup(&option, &[]), setup(&url, &[])] {
        let report = format!("{:?}", setup.scan());
        assert!(
            report.matches("PlainSecret").count() == 1 && !report.contains(&secret),
            "{report}"
        );
    }
    assert_eq!(found("serve", &[("API_KEY", "${API_KEY}"), ("LEVEL", "debug")]), "");
    assert_eq!(found("https://example.com", &[("Authorization", "Bearer ${TOKEN}")]), "");
}
