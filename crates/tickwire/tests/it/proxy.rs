//! `bot bnet` at a login server that is behind a proxy.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Output};
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::server::Server;

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

fn tls_for_loopback(authority: &CertifiedIssuer<'_, KeyPair>) -> Arc<ServerConfig> {
    let key = KeyPair::generate().unwrap();
    let params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let chain = vec![params.signed_by(&key, authority).unwrap().der().clone()];
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    config.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap().into()
}

/// Gives each connection to `handle`, and returns the address.
fn proxy(handle: impl FnMut(TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().flatten().for_each(handle));
    address
}

/// Passes one request on to the login server, and its answer back.
fn forward(mut client: impl Read + Write, login: &str) -> std::io::Result<()> {
    let mut upstream = TcpStream::connect(login)?;
    upstream.write_all(&read_request(&mut client)?)?;
    std::io::copy(&mut upstream, &mut client)?;
    client.flush()
}

fn read_request(client: impl Read) -> std::io::Result<Vec<u8>> {
    let mut request = Vec::new();
    BufReader::new(client).read_until(b'}', &mut request)?;
    Ok(request)
}

/// Runs a bot on a system whose only root certificate is this one.
fn bot(server: &Server, url: &str, root_pem: &str) -> Output {
    let roots = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&roots, root_pem).unwrap();
    let mut bot = Command::new(env!("CARGO_BIN_EXE_tickwire"));
    bot.args(["bot", "bnet", server.said("listening"), "--seconds", "0.1", "--login", url]);
    bot.env("SSL_CERT_FILE", roots.path()).env_remove("SSL_CERT_DIR").output().unwrap()
}

#[test]
fn an_https_login_trusts_the_systems_roots_and_no_others() {
    let server = Server::start(".".as_ref(), "bnet");
    let (ours, other) = (authority("ours"), authority("other"));
    let (tls, login) = (tls_for_loopback(&ours), server.said("login").to_owned());
    let address = proxy(move |stream| {
        let connection = ServerConnection::new(tls.clone()).unwrap();
        _ = forward(StreamOwned::new(connection, stream), &login);
    });
    let url = format!("https://{address}");

    let trusting = bot(&server, &url, &ours.pem());
    assert!(trusting.status.success(), "{trusting:?}");
    let doubting = bot(&server, &url, &other.pem());
    assert!(String::from_utf8_lossy(&doubting.stderr).contains("UnknownIssuer"), "{doubting:?}");
}

#[test]
fn a_bot_comes_back_when_a_busy_server_says_so() {
    let server = Server::start(".".as_ref(), "bnet");
    let (login, mut is_busy) = (server.said("login").to_owned(), true);
    let address = proxy(move |mut stream| {
        if std::mem::take(&mut is_busy) {
            read_request(&stream).unwrap();
            let answer = "HTTP/1.1 503 Busy\r\nRetry-After: 1\r\nConnection: close\r\n\r\n";
            stream.write_all(answer.as_bytes()).unwrap();
        } else {
            forward(stream, &login).unwrap();
        }
    });
    let run = bot(&server, &format!("http://{address}"), "");
    assert!(run.status.success(), "{run:?}");
}
