use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use kordon_supply::Launch;

/// A folder that is the home, the working folder and the whole `PATH`.
pub(crate) struct Desk(tempfile::TempDir);

impl Desk {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// A program that notes its arguments and then runs `script`. It is a link, because a file
    /// that another thread's child still holds open for writing cannot be executed.
    pub(crate) fn program(&self, name: &str, script: &str) -> PathBuf {
        self.write(&format!("{name}.script"), script);
        let _ = symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/stand-in"), self.path(name));
        self.path(name)
    }

    pub(crate) fn calls(&self, program: &str) -> String {
        std::fs::read_to_string(self.path(&format!("{program}.calls"))).unwrap_or_default()
    }

    pub(crate) fn launch(&self, line: &str) -> Launch {
        let mut words = line.split(' ').map(String::from);
        let folder = self.0.path().display().to_string();
        Launch {
            command: words.next().unwrap(),
            args: words.collect(),
            env: ["PATH", "HOME"].map(|name| (name.into(), folder.clone())).into(),
            cwd: self.0.path().into(),
        }
    }
}

/// The address of a loopback server that has one page.
pub(crate) fn serve(path: &'static str, page: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let status = if head[0].split(' ').nth(1) == Some(path) { 200 } else { 404 };
            let _ = write!(stream, "HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{page}");
        }
    });
    address
}
