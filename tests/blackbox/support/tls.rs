//! A self-signed certificate, and a client that trusts nothing else.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::{Output, World};

pub struct Certificate {
    pub cert: PathBuf,
    pub key: PathBuf,
}

impl Certificate {
    pub const HOST: &str = "hub.example.com";

    pub fn new(world: &World, name: &str) -> Self {
        let [cert, key] = ["crt", "key"].map(|kind| world.path(format!("{name}.{kind}")));
        let mut openssl = world.command("openssl");
        openssl
            .args("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test".split(' '));
        openssl
            .args(["-addext", "basicConstraints=CA:FALSE", "-addext"])
            .arg(format!("subjectAltName=DNS:{}", Self::HOST));
        Output::of(openssl.arg("-out").arg(&cert).arg("-keyout").arg(&key)).ok();
        Self { cert, key }
    }

    pub fn connect<S: Read + Write>(&self, mut socket: S) -> io::Result<StreamOwned<ClientConnection, S>> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(&self.cert).unwrap()).unwrap();
        let config = ClientConfig::builder_with_provider(hub_core::hub::tls_provider());
        let config = config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let name = Self::HOST.try_into().unwrap();
        let mut client = ClientConnection::new(config.with_no_client_auth().into(), name).unwrap();
        client.complete_io(&mut socket)?;
        Ok(StreamOwned::new(client, socket))
    }
}

/// Sends one request, and returns the whole answer as text.
pub fn exchange(mut stream: impl Read + Write, line: &str, headers: &[(&str, &str)], body: &str) -> String {
    let headers = String::from_iter(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    let framing =
        format!("host: {}\r\nconnection: close\r\ncontent-length: {}", Certificate::HOST, body.len());
    write!(stream, "{line} HTTP/1.1\r\n{headers}{framing}\r\n\r\n{body}").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}
