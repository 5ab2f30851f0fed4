use std::path::Path;
use std::process::Command;

use kordon_supply::{Signature, SupplyError};

use crate::support::Desk;

fn signature(table: &str) -> Signature {
    toml::from_str(table).unwrap()
}

#[test]
fn a_signer_is_a_key_or_an_identity_with_its_issuer() {
    let is_valid = |table| toml::from_str::<Signature>(table).is_ok();
    assert!(is_valid("key = 'k'") && is_valid("identity = 'i'\nissuer = 'o'"));
    for table in ["", "key = ''", "identity = 'i'", "key = 'k'\nidentity = 'i'\nissuer = 'o'"] {
        assert!(!is_valid(table), "{table}");
    }
}

#[test]
fn an_image_is_verified_by_digest_against_the_named_identity() {
    let desk = Desk::new();
    let cosign = desk.program("cosign", "");
    let signer = signature("identity = 'ci@example.com'\nissuer = 'https://id.example.com'");
    let image = desk.launch("docker run example/n@sha256:33");
    signer.verify(&image, &cosign).unwrap();
    assert_eq!(
        desk.calls("cosign"),
        "verify --certificate-identity=ci@example.com \
         --certificate-oidc-issuer=https://id.example.com example/n@sha256:33\n"
    );
    for line in ["docker run example/n:1", "npx notes@1.0.0"] {
        assert!(matches!(
            signer.verify(&desk.launch(line), &cosign),
            Err(SupplyError::Unsigned(_))
        ));
    }
    desk.program("cosign", "echo 'no matching signatures' >&2; exit 12");
    assert!(signer.verify(&image, &cosign).unwrap_err().to_string().contains("no matching"));
    assert!(matches!(signer.verify(&image, &desk.path("none")), Err(SupplyError::NotInstalled(_))));
}

#[test]
#[ignore = "needs cosign 3 on the PATH"]
fn the_real_cosign_accepts_a_signed_file_and_refuses_a_changed_one() {
    let desk = Desk::new();
    desk.write("server.js", "one");
    let sign = "sign-blob --yes --key cosign.key --use-signing-config=false --tlog-upload=false \
                --bundle server.js.sigstore.json server.js";
    for line in ["generate-key-pair", sign] {
        let mut cosign = Command::new("cosign");
        cosign.args(line.split(' ')).current_dir(desk.path("")).env("COSIGN_PASSWORD", "");
        let output = cosign.output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    let key = desk.path("cosign.pub");
    let signer = signature(&format!("key = '{}'\ntransparency_log = false", key.display()));
    let verify = || signer.verify(&desk.launch("node server.js"), Path::new("cosign"));
    verify().unwrap();
    desk.write("server.js", "two");
    assert!(matches!(verify(), Err(SupplyError::Unsigned(_))));
}
