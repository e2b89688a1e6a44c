//! HTTPS on the hub's own port, from a certificate and a key that may be renewed while it runs.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, fs, io};

use axum::serve::Listener;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::{ClientHello, ParsedCertificate, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tokio_util::either::Either;

use crate::config::TlsFiles;
use crate::files::ChangeCheck;
use crate::http::Origin;
use crate::{Context, Result, bail, err, locked, terminal, text};

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);
/// The first byte of every TLS connection, and of no HTTP request.
const HANDSHAKE_RECORD: u8 = 0x16;
const USE_HTTPS: &[u8] = b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\ncontent-type: text/plain\r\n\r\n\
    This hub speaks HTTPS. Start its address with https://\n";

/// The cryptography of every TLS connection, inbound or outbound.
#[expect(deprecated, reason = "the provider with post-quantum key exchange is a large C build")]
pub fn tls_provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

pub(super) struct Certificate {
    files: TlsFiles,
    state: Mutex<State>,
}

struct State {
    checks: [ChangeCheck; 2],
    current: Arc<CertifiedKey>,
}

impl Certificate {
    pub fn load(files: &TlsFiles) -> Result<Self> {
        let checks = [&files.cert, &files.key].map(|path| ChangeCheck::of(path.0.clone()));
        Ok(Self { files: files.clone(), state: Mutex::new(State { checks, current: read(files)? }) })
    }

    pub fn is_for(&self, origin: &Origin) -> bool {
        let current = self.current();
        let parsed = current.end_entity_cert().and_then(ParsedCertificate::try_from);
        let name = ServerName::try_from(origin.host().trim_matches(['[', ']']));
        matches!((parsed, name), (Ok(parsed), Ok(name)) if rustls::client::verify_server_name(&parsed, &name).is_ok())
    }

    pub fn acceptor(self) -> Result<TlsAcceptor> {
        let versions = rustls::ServerConfig::builder_with_provider(tls_provider())
            .with_safe_default_protocol_versions()
            .context("cannot set TLS up")?;
        Ok(Arc::new(versions.with_no_client_auth().with_cert_resolver(Arc::new(self))).into())
    }

    /// Halfway through a renewal the two files do not match, and the old pair is used.
    fn current(&self) -> Arc<CertifiedKey> {
        let mut state = locked(&self.state);
        if state.checks.each_mut().map(ChangeCheck::changed) != [false; 2] {
            match read(&self.files) {
                Ok(renewed) => state.current = renewed,
                Err(error) => {
                    terminal::warn(format_args!("hub: warning: {error}; the old certificate is still in use"))
                }
            }
        }
        Arc::clone(&state.current)
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current())
    }
}

impl fmt::Debug for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.fmt(f)
    }
}

fn read(files: &TlsFiles) -> Result<Arc<CertifiedKey>> {
    let (cert_file, key_file) = (files.cert.0.display(), files.key.0.display());
    let chain: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(&read_pem("cert", &files.cert.0)?).collect();
    let Some(chain) = chain.ok().filter(|chain| !chain.is_empty()) else {
        bail!(Failed, "`hub.tls.cert`: {cert_file} holds no certificate in PEM form (`BEGIN CERTIFICATE`)");
    };
    let key = PrivateKeyDer::from_pem_slice(&read_pem("key", &files.key.0)?).map_err(|_| {
        err!(Failed, "`hub.tls.key`: {key_file} holds no private key in PEM form, or it has a passphrase")
    })?;
    CertifiedKey::from_der(chain, key, &tls_provider()).map(Arc::new).map_err(|error| match error {
        rustls::Error::InconsistentKeys(_) => {
            err!(Failed, "`hub.tls`: {key_file} is not the key of the first certificate in {cert_file}")
        }
        _ => err!(Failed, "`hub.tls`: cannot use {cert_file} with {key_file}: {error}"),
    })
}

fn read_pem(setting: &str, path: &Path) -> Result<Vec<u8>> {
    let bytes =
        fs::read(path).context(format_args!("`hub.tls.{setting}`: cannot read {}", path.display()))?;
    Ok(text::normalize(&String::from_utf8_lossy(&bytes)).as_bytes().to_vec())
}

type Connection = Either<TlsStream<TcpStream>, TcpStream>;

/// Hands on a connection once its handshake is done, so that a slow one holds up no other.
pub(super) struct TlsListener<L> {
    tcp: L,
    acceptor: TlsAcceptor,
    opening: JoinSet<Option<(Connection, SocketAddr)>>,
}

impl<L> TlsListener<L> {
    pub fn new(tcp: L, acceptor: TlsAcceptor) -> Self {
        Self { tcp, acceptor, opening: JoinSet::new() }
    }
}

impl<L: Listener<Io = TcpStream, Addr = SocketAddr>> Listener for TlsListener<L> {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        loop {
            tokio::select! {
                (stream, peer) = self.tcp.accept() => {
                    let opened = tokio::time::timeout(HANDSHAKE_PATIENCE, open(stream, peer, self.acceptor.clone()));
                    self.opening.spawn(async move { Some((opened.await.ok()?.ok()?, peer)) });
                }
                Some(opened) = self.opening.join_next() => {
                    if let Ok(Some(connection)) = opened {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}

/// This machine's own programs may speak plain HTTP: it crosses no network, and the certificate is
/// seldom for their address.
async fn open(mut stream: TcpStream, peer: SocketAddr, acceptor: TlsAcceptor) -> io::Result<Connection> {
    let mut first = [0];
    stream.peek(&mut first).await?;
    if first == [HANDSHAKE_RECORD] {
        return acceptor.accept(stream).await.map(Either::Left);
    }
    if peer.ip().to_canonical().is_loopback() || peer.ip() == stream.local_addr()?.ip() {
        return Ok(Either::Right(stream));
    }
    stream.write_all(USE_HTTPS).await?;
    stream.shutdown().await?;
    // To close with the request unread would reset the connection before the answer is seen.
    tokio::io::copy(&mut stream.take(64 << 10), &mut tokio::io::sink()).await?;
    Err(io::ErrorKind::InvalidData.into())
}
