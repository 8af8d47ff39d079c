//! The ten workloads. Tokio has no unbuffered channel, so one of capacity 1 stands in.

use crate::Trial;
use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, Mutex};
use tokio::task::JoinHandle;
use tokio::time::{sleep, Instant};

type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;

pub const ALL: [(&str, fn(Trial) -> Boxed<()>); 10] = [
    ("yield", |trial| Box::pin(yielding(trial))),
    ("spawn", |trial| Box::pin(spawning(trial))),
    ("ping-pong", |trial| Box::pin(ping_pong(trial))),
    ("mpmc", |trial| Box::pin(mpmc(trial))),
    ("select", |trial| Box::pin(selecting(trial))),
    ("mutex", |trial| Box::pin(mutex(trial))),
    ("timeout", |trial| Box::pin(timeout(trial))),
    ("skynet", |trial| Box::pin(skynet(trial))),
    ("fib", |trial| Box::pin(fib(trial))),
    ("echo", |trial| Box::pin(echo(trial))),
];

fn sum_below(n: u64) -> u64 {
    n * n.saturating_sub(1) / 2
}

/// Starts `count` tasks and adds up their results.
async fn sum_of_tasks<F>(count: u64, mut task: impl FnMut() -> F) -> u64
where
    F: Future<Output = u64> + Send + 'static,
{
    let tasks: Vec<JoinHandle<u64>> = (0..count).map(|_| tokio::spawn(task())).collect();
    let mut sum = 0;
    for task in tasks {
        sum += task.await.unwrap();
    }
    sum
}

async fn send_numbers(out: mpsc::Sender<u64>, count: u64) {
    for i in 0..count {
        out.send(i).await.unwrap();
    }
}

async fn yielding(trial: Trial) {
    let each = trial.size / 100;
    let yields = sum_of_tasks(100, || async move {
        let mut done = 0;
        while done < each {
            tokio::task::yield_now().await;
            done += 1;
        }
        done
    })
    .await;
    assert_eq!(yields, each * 100);
    trial.finish(yields);
}

async fn spawning(trial: Trial) {
    for _ in 0..trial.size {
        assert_eq!(sum_of_tasks(1000, || async { 1 }).await, 1000);
    }
    trial.finish(trial.size * 1000);
}

fn start_incrementer() -> (mpsc::Sender<u64>, mpsc::Receiver<u64>) {
    let (ping, mut pings) = mpsc::channel(1);
    let (pong, pongs) = mpsc::channel(1);
    tokio::spawn(async move {
        while let Some(n) = pings.recv().await {
            pong.send(n + 1).await.unwrap();
        }
    });
    (ping, pongs)
}

async fn ping_pong(trial: Trial) {
    let (ping, mut pongs) = start_incrementer();
    let mut n = 0;
    for _ in 0..trial.size {
        ping.send(n).await.unwrap();
        n = pongs.recv().await.unwrap();
    }
    assert_eq!(n, trial.size);
    trial.finish(n);
}

async fn timeout(trial: Trial) {
    let (ping, mut pongs) = start_incrementer();
    let limit = Duration::from_secs(1);
    let timer = sleep(limit); // Reused: time::timeout would register and remove one for each reply.
    tokio::pin!(timer);
    let mut n = 0;
    for _ in 0..trial.size {
        ping.send(n).await.unwrap();
        timer.as_mut().reset(Instant::now() + limit);
        n = tokio::select! {
            biased;
            reply = pongs.recv() => reply.unwrap(),
            _ = &mut timer => panic!("the reply came too late"),
        };
    }
    assert_eq!(n, trial.size);
    trial.finish(n);
}

/// Tokio's channel has one receiver, which several tasks share behind a lock.
async fn mpmc(trial: Trial) {
    let each = trial.size / 4;
    let (sender, receiver) = mpsc::channel(128);
    for _ in 0..4 {
        tokio::spawn(send_numbers(sender.clone(), each));
    }
    drop(sender);
    let receiver = Arc::new(Mutex::new(receiver));
    let sum = sum_of_tasks(4, || {
        let receiver = receiver.clone();
        async move {
            let mut sum = 0;
            while let Some(n) = receiver.lock().await.recv().await {
                sum += n;
            }
            sum
        }
    })
    .await;
    assert_eq!(sum, 4 * sum_below(each));
    trial.finish(4 * each);
}

async fn selecting(trial: Trial) {
    let each = trial.size / 4;
    let [mut a, mut b, mut c, mut d] = [(); 4].map(|_| {
        let (sender, receiver) = mpsc::channel(16);
        tokio::spawn(send_numbers(sender, each));
        receiver
    });
    let mut sum = 0;
    for _ in 0..4 * each {
        sum += tokio::select! {
            Some(n) = a.recv() => n,
            Some(n) = b.recv() => n,
            Some(n) = c.recv() => n,
            Some(n) = d.recv() => n,
        };
    }
    assert_eq!(sum, 4 * sum_below(each));
    trial.finish(4 * each);
}

/// The lock is the one that may be held across a wait, as Go's and Ramie's may.
async fn mutex(trial: Trial) {
    let each = trial.size / 100;
    let counter = Arc::new(Mutex::new(0));
    let increments = sum_of_tasks(100, || {
        let counter = counter.clone();
        async move {
            for _ in 0..each {
                *counter.lock().await += 1;
            }
            each
        }
    })
    .await;
    assert_eq!(*counter.lock().await, increments);
    trial.finish(increments);
}

fn skynet_node(parent: mpsc::Sender<u64>, first: u64, leaves: u64) -> Boxed<()> {
    Box::pin(async move {
        if leaves == 1 {
            return parent.send(first).await.unwrap();
        }
        let (sender, mut children) = mpsc::channel(10);
        for i in 0..10 {
            tokio::spawn(skynet_node(sender.clone(), first + i * (leaves / 10), leaves / 10));
        }
        let mut sum = 0;
        for _ in 0..10 {
            sum += children.recv().await.unwrap();
        }
        parent.send(sum).await.unwrap();
    })
}

async fn skynet(trial: Trial) {
    assert_eq!(trial.size.to_string().trim_end_matches('0'), "1", "the size must be a power of ten");
    let (sender, mut root) = mpsc::channel(1);
    tokio::spawn(skynet_node(sender, 0, trial.size));
    assert_eq!(root.recv().await, Some(sum_below(trial.size)));
    trial.finish(trial.size);
}

fn fib_task(n: u64) -> Boxed<u64> {
    Box::pin(async move {
        if n < 2 {
            return n;
        }
        let left = tokio::spawn(fib_task(n - 1));
        fib_task(n - 2).await + left.await.unwrap()
    })
}

async fn fib(trial: Trial) {
    let (expected, next) = (0..trial.size).fold((0, 1), |(a, b), _| (b, a + b));
    assert_eq!(fib_task(trial.size).await, expected);
    trial.finish(next - 1);
}

async fn serve_echo(mut stream: TcpStream) {
    let mut buffer = [0; 4096];
    while let Ok(n @ 1..) = stream.read(&mut buffer).await {
        stream.write_all(&buffer[..n]).await.unwrap();
    }
}

async fn echo(mut trial: Trial) {
    let each = trial.size / 100;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut clients = Vec::new();
    for _ in 0..100 {
        let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (server, _) = listener.accept().await.unwrap();
        client.set_nodelay(true).unwrap();
        server.set_nodelay(true).unwrap();
        tokio::spawn(serve_echo(server));
        clients.push(client);
    }
    trial.restart();
    let round_trips = sum_of_tasks(100, || {
        let mut client = clients.pop().unwrap();
        async move {
            let mut reply = [0; 32];
            for i in 0..each {
                let request = [i as u8; 32];
                client.write_all(&request).await.unwrap();
                client.read_exact(&mut reply).await.unwrap();
                assert_eq!(reply, request);
            }
            each
        }
    })
    .await;
    trial.finish(round_trips);
}
