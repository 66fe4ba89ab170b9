use std::{fs, io, net::SocketAddr, os::unix::fs::PermissionsExt, sync::Arc, thread};

use axum::{Router, extract::ConnectInfo, routing::get};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tempfile::TempDir;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::*;

fn fleet() -> (Secrets, TempDir) {
    let folder = tempfile::Builder::new().prefix("my café").tempdir().unwrap();
    (Secrets::open(folder.path()), folder)
}

async fn serve(secrets: &Secrets) -> SocketAddr {
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap();
    let routes = Router::new().route("/", get(async |peer: ConnectInfo<Peer>| format!("tls={}", peer.is_tls)));
    // This wrapper makes any listener's addresses available as `ConnectInfo`.
    let listener = axum::serve::ListenerExt::tap_io(TlsListener::new(socket, secrets.clone()), |_| {});
    tokio::spawn(axum::serve(listener, routes.into_make_service_with_connect_info::<Peer>()).into_future());
    address
}

async fn ask(mut stream: impl AsyncRead + AsyncWrite + Unpin) -> String {
    stream.write_all(b"GET / HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n").await.unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await.unwrap();
    reply.lines().last().unwrap().into()
}

async fn secure<S: AsyncRead + AsyncWrite + Unpin>(
    stream: S,
    pin: Pin,
) -> io::Result<tokio_rustls::client::TlsStream<S>> {
    TlsConnector::from(Arc::new(pinned_tls(&pin))).connect("any.example".try_into().unwrap(), stream).await
}

#[tokio::test]
async fn one_port_speaks_both_while_slow_clients_wait() {
    let (secrets, folder) = fleet();
    let address = serve(&secrets).await;
    let connect = async || TcpStream::connect(address).await.unwrap();
    let mut silent = connect().await;
    assert_eq!(ask(connect().await).await, "tls=false");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);

    let mut stalled = connect().await;
    stalled.write_all(&[0x16]).await.unwrap();
    assert_eq!(ask(secure(connect().await, secrets.pin().unwrap()).await.unwrap()).await, "tls=true");
    assert_eq!(ask(&mut silent).await, "tls=false");
}

#[tokio::test]
async fn a_wrong_pin_is_refused_with_the_remedy() {
    let ((secrets, _folder), (other, _other_folder)) = (fleet(), fleet());
    let stream = TcpStream::connect(serve(&secrets).await).await.unwrap();
    let error = secure(stream, other.pin().unwrap()).await.unwrap_err();
    assert!(error.to_string().contains("not from the fleet that made this token. Check the URL"), "{error}");
    assert!(WrongPin::caused(&io::Error::other(error)));
    assert!(!WrongPin::caused(&io::Error::other("refused")));
}

#[tokio::test]
async fn showing_the_pinned_certificate_is_not_enough() {
    let ((secrets, _folder), (other, _other_folder)) = (fleet(), fleet());
    for (issuer, name, accepted) in [(&secrets, "muster", true), (&other, "muster", false), (&secrets, "nats", false)] {
        let (chain, key) = issuer.certificate(&[name]).unwrap();
        let chain = chain + &secrets.ca_pem().unwrap();
        let chain = CertificateDer::pem_slice_iter(chain.as_bytes()).map(Result::unwrap).collect();
        let tls = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
        let tls =
            tls.with_no_client_auth().with_single_cert(chain, PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap());
        let (near, far) = tokio::io::duplex(1 << 16);
        let server = TlsAcceptor::from(Arc::new(tls.unwrap())).accept(far);
        assert_eq!(tokio::join!(secure(near, secrets.pin().unwrap()), server).0.is_ok(), accepted, "{name}");
    }
}

#[test]
fn only_tls_and_loopback_are_private() {
    let private = |address: &str, is_tls| Peer { address: address.parse().unwrap(), is_tls }.is_private();
    assert!(["127.0.0.1:1", "[::1]:1", "[::ffff:127.0.0.1]:1"].iter().all(|address| private(address, false)));
    assert!(private("192.0.2.1:1", true) && !private("192.0.2.1:1", false));
}

#[test]
fn racing_starts_agree_on_private_files() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("secrets");
    let starts = [(); 8].map(|()| {
        let secrets = Secrets::open(&folder);
        thread::spawn(move || (secrets.pin().unwrap(), secrets.key().unwrap().derive("a")))
    });
    let made = starts.map(|start| start.join().unwrap());
    assert!(made.iter().all(|one| *one == made[0]));
    assert_ne!(Secrets::open(&folder).key().unwrap().derive("b"), made[0].1);
    let modes =
        fs::read_dir(&folder).unwrap().map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes.collect::<Vec<_>>(), [0o600; 2]);
}

#[test]
fn files_work_however_they_were_saved_and_damage_is_named() {
    let (secrets, folder) = fleet();
    assert_eq!(secrets.standing_join_token().unwrap(), None);
    let token = Secret::generate(Some(&secrets.pin().unwrap()));
    fs::write(folder.path().join("join-token"), token.expose()).unwrap();
    let read = || Ok::<_, Error>((secrets.pin()?, secrets.key()?.derive("a"), secrets.standing_join_token()?));
    let clean = read().unwrap();
    assert_eq!(clean.2, Some(token.digest()));
    for name in ["authority.pem", "fleet.key", "join-token"] {
        let file = folder.path().join(name);
        let saved = format!("\u{feff}{}\r\n", fs::read_to_string(&file).unwrap().replace('\n', "\r\n"));
        fs::write(&file, "oops").unwrap();
        assert!(read().unwrap_err().to_string().contains(&format!("{name} is damaged")));
        assert_eq!(fs::read_to_string(&file).unwrap(), "oops");
        fs::write(&file, saved).unwrap();
        assert_eq!(read().unwrap(), clean);
    }
}

#[test]
fn a_token_is_read_back_whole_or_refused() {
    for pin in [None, Some(Pin([7; 32]))] {
        let token = Secret::generate(pin.as_ref());
        let read = Secret::parse(&format!(" {}\n", token.expose())).unwrap();
        assert_eq!((read.digest(), read.pin()), (token.digest(), pin));
        assert_ne!(token.digest(), Secret::generate(pin.as_ref()).digest());
        assert!(!format!("{token:?}").contains(&token.expose()[7..30]));
        let text = token.expose();
        for bad in ["", &text[1..], &text[..text.len() - 1], &format!("{text}_"), &format!("{text}é")] {
            assert!(Secret::parse(bad).is_err(), "{bad}");
        }
    }
}
