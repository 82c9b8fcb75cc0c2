//! Listing and deleting by owner.

use swarm_restate::{Client, ErrorKind, Listing};

use crate::cluster::{Cluster, address_of};
use crate::{send_later, texts};

/// Lists a page of two at a time.
async fn ids(client: &Client) -> Vec<String> {
    let (mut ids, mut after) = (Vec::new(), None);
    loop {
        let page = client.list(Listing::all().limit(2).after(after)).await.unwrap();
        ids.extend(page.conversations.into_iter().map(|summary| summary.id));
        after = page.next;
        if after.is_none() {
            return ids;
        }
    }
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn an_owner_reaches_only_their_own_conversations() {
    let cluster = Cluster::start().await;
    let client = cluster.client();
    let owners = ["kim", "kim ", "o'neil\\", "zoë\n%41", r#"x","records":"#];
    for owner in owners {
        let chat = client.owned_by(owner).conversation(format!("{owner:?}"));
        assert_eq!(chat.once("1").send("who:").await.unwrap().messages()[0].calls[0].result, owner);
    }
    cluster.chat("nobody's").send("hello").await.unwrap();
    assert_eq!(ids(&client).await.len(), 6);
    for owner in owners {
        let page = client.owned_by(owner).list(Listing::all()).await.unwrap();
        let found: Vec<_> = page.conversations.iter().map(|it| it.owner.as_deref()).collect();
        assert_eq!(found, [Some(owner)]);
    }

    let lee = client.owned_by("lee");
    for id in [r#""kim""#, "nobody's"] {
        let chat = lee.conversation(id);
        let errors = [
            chat.once("1").send("who:").await.unwrap_err(),
            chat.read().await.unwrap_err(),
            chat.stop().await.unwrap_err(),
            chat.fork_into("copy").await.unwrap_err(),
            chat.delete().await.unwrap_err(),
            lee.set_owner(id, "lee").await.unwrap_err(),
            lee.delete_owner("kim").await.unwrap_err(),
        ];
        assert!(errors.iter().all(|error| error.kind() == ErrorKind::NotOwned), "{errors:?}");
    }
    let unnamed = client.owned_by("");
    assert_eq!(unnamed.conversation("a").read().await.unwrap_err().kind(), ErrorKind::Input);
    assert_eq!(unnamed.list(Listing::all()).await.unwrap_err().kind(), ErrorKind::Input);
}

#[tokio::test]
#[ignore = "needs Restate: run .ci/restate"]
async fn one_call_deletes_an_owner_with_their_forks_and_running_turns() {
    let cluster = Cluster::start().await;
    let (client, kims) = (cluster.client(), cluster.client().owned_by("kim"));
    for id in ["other", "visitor"] {
        cluster.chat(id).send("hello").await.unwrap();
    }
    assert!(client.set_owner("visitor", "kim").await.unwrap());
    assert!(!client.set_owner("missing", "kim").await.unwrap());
    // Staff's requests change no owner.
    cluster.chat("visitor").append_reply("Lee", "Welcome.").await.unwrap();
    cluster.chat("visitor").fork_into("fork").await.unwrap();
    let running = send_later(&kims.conversation("running"), "charge:held charge:tea");
    cluster.wait_for("charge", 1).await;
    assert_eq!(ids(&kims).await, ["fork", "running", "visitor"]);

    let without_admin = Client::new(&address_of("INGRESS"), &cluster.service).unwrap();
    assert_eq!(without_admin.delete_owner("kim").await.unwrap_err().kind(), ErrorKind::Input);
    assert_eq!(client.delete_owner("kim").await.unwrap(), 3);
    assert_eq!(running.await.unwrap().unwrap_err().kind(), ErrorKind::Stopped);
    assert_eq!(ids(&client).await, ["other"]);
    assert_eq!(texts(&cluster.chat("other")).await, ["hello", "[]"]);
}
