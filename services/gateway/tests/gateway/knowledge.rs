//! Knowledge bases and attachments. The scripted executor reads no documents.

use coilpen_proto::{
    Link,
    v1::{
        attachment_service_client::AttachmentServiceClient, knowledge_base_service_client::KnowledgeBaseServiceClient,
        *,
    },
};
use futures_util::stream;
use tonic::Code;

use crate::rig::{Answer, Client, Rig, assert_fails};

fn note(base: &str, name: &str) -> UploadKnowledgeFileRequest {
    let (knowledge_base_id, name) = (base.into(), name.into());
    UploadKnowledgeFileRequest { knowledge_base_id, name, data: "text".into(), finish: true, ..Default::default() }
}

impl Client {
    fn bases(&self) -> KnowledgeBaseServiceClient<Link> {
        KnowledgeBaseServiceClient::new(self.link.clone())
    }

    fn attachments(&self) -> AttachmentServiceClient<Link> {
        AttachmentServiceClient::new(self.link.clone())
    }

    async fn create_base(&self, name: &str) -> Answer<KnowledgeBase> {
        let request = self.signed(CreateKnowledgeBaseRequest { name: name.into(), ..Default::default() });
        Ok(self.bases().create_knowledge_base(request).await?.into_inner().knowledge_base.unwrap())
    }

    async fn add_document(&self, part: UploadKnowledgeFileRequest) -> Answer<KnowledgeFile> {
        Ok(self.bases().upload_knowledge_file(self.signed(stream::iter([part]))).await?.into_inner().file.unwrap())
    }

    async fn documents(&self, base: &str, page_token: &str) -> Answer<ListKnowledgeFilesResponse> {
        let request =
            ListKnowledgeFilesRequest { knowledge_base_id: base.into(), page_size: 1, page_token: page_token.into() };
        Ok(self.bases().list_knowledge_files(self.signed(request)).await?.into_inner())
    }

    async fn add_attachment(&self, name: &str) -> Answer<Attachment> {
        let parts = stream::iter([UploadAttachmentRequest { name: name.into(), data: "text".into(), finish: true }]);
        Ok(self.attachments().upload_attachment(self.signed(parts)).await?.into_inner().attachment.unwrap())
    }

    async fn attachment(&self, id: &str) -> Answer<Attachment> {
        let request = self.signed(GetAttachmentRequest { attachment_id: id.into() });
        Ok(self.attachments().get_attachment(request).await?.into_inner().attachment.unwrap())
    }
}

/// Shows that `other` cannot find or change, through this method, what `owner` has.
pub async fn isolated(method: &str, owner: &Client, other: &Client) {
    let id = owner.create_base(method).await.unwrap().id;
    let file = owner.add_document(note(&id, "a")).await.unwrap();
    let attachment = owner.add_attachment("a").await.unwrap();
    let (knowledge_base_id, attachment_id, name) = (id.clone(), attachment.id.clone(), "a".to_owned());
    let no_base = |answer: Answer<()>| drop(assert_fails(answer, Code::NotFound, "KNOWLEDGE_BASE_NOT_FOUND"));
    let no_attachment = |answer: Answer<()>| drop(assert_fails(answer, Code::NotFound, "ATTACHMENT_NOT_FOUND"));
    let (mut bases, mut attachments) = (other.bases(), other.attachments());
    match method {
        "CreateKnowledgeBase" => assert_ne!(other.create_base(method).await.unwrap().id, id),
        "GetKnowledgeBase" => {
            no_base(
                bases.get_knowledge_base(other.signed(GetKnowledgeBaseRequest { knowledge_base_id })).await.map(drop),
            );
        }
        "ListKnowledgeBases" => {
            let listed = bases.list_knowledge_bases(other.signed(Default::default())).await.unwrap().into_inner();
            assert!(listed.knowledge_bases.iter().all(|base| base.id != id));
        }
        "DeleteKnowledgeBase" => {
            let request = other.signed(DeleteKnowledgeBaseRequest { knowledge_base_id, force: true });
            no_base(bases.delete_knowledge_base(request).await.map(drop));
        }
        "UploadKnowledgeFile" => no_base(other.add_document(note(&id, "b")).await.map(drop)),
        "ListKnowledgeFiles" => no_base(other.documents(method, "").await.map(drop)),
        "ReadKnowledgeFile" => {
            let request = other.signed(ReadKnowledgeFileRequest { knowledge_base_id, name, companion: false });
            no_base(bases.read_knowledge_file(request).await.map(drop));
        }
        "DeleteKnowledgeFile" => {
            let request = other.signed(DeleteKnowledgeFileRequest { knowledge_base_id, name });
            no_base(bases.delete_knowledge_file(request).await.map(drop));
        }
        "UploadAttachment" => assert_ne!(other.add_attachment("a").await.unwrap().id, attachment_id),
        "GetAttachment" => no_attachment(other.attachment(&attachment_id).await.map(drop)),
        "ListAttachments" => {
            let listed = attachments.list_attachments(other.signed(Default::default())).await.unwrap().into_inner();
            assert!(!listed.attachments.contains(&attachment));
        }
        "DeleteAttachment" => {
            let request = other.signed(DeleteAttachmentRequest { attachment_id });
            no_attachment(attachments.delete_attachment(request).await.map(drop));
        }
        _ => panic!("add an arm for {method}"),
    }
    assert_eq!(owner.documents(&id, "").await.unwrap().files, [file]);
    assert_eq!(owner.attachment(&attachment.id).await.unwrap(), attachment);
}

#[tokio::test]
async fn a_bad_upload_says_why_and_stores_nothing() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    client.create_base("b").await.unwrap();
    assert_fails(client.create_base("b").await, Code::AlreadyExists, "KNOWLEDGE_BASE_EXISTS");
    assert_fails(client.create_base("..").await, Code::InvalidArgument, "INVALID_NAME");
    assert_fails(client.add_attachment("kb").await, Code::InvalidArgument, "INVALID_NAME");
    for name in ["", "..", "a/b", "a\0", "extracted_data.json", &"x".repeat(253)] {
        assert_fails(client.add_document(note("b", name)).await, Code::InvalidArgument, "INVALID_NAME");
    }
    for fields in ["[]", "{", r#"{"fileId": 1}"#] {
        let part = UploadKnowledgeFileRequest { fields_json: fields.into(), ..note("b", "a") };
        assert_fails(client.add_document(part).await, Code::InvalidArgument, "INVALID_FIELDS");
    }
    let not_utf8 = UploadKnowledgeFileRequest { companion: vec![0xe9].into(), ..note("b", "a") };
    assert_fails(client.add_document(not_utf8).await, Code::InvalidArgument, "INVALID_UPLOAD");
    let cut_short = UploadKnowledgeFileRequest { finish: false, ..note("b", "a") };
    assert_fails(client.add_document(cut_short).await, Code::Aborted, "UPLOAD_INCOMPLETE");
    assert_eq!(client.documents("b", "").await.unwrap().files, []);
}

#[tokio::test]
async fn files_are_kept_when_no_reader_can_run_and_are_listed_in_pages() {
    let rig = Rig::new().await;
    let client = rig.ready().await;
    client.create_base("b").await.unwrap();
    let (z, a) =
        (client.add_document(note("b", "z")).await.unwrap(), client.add_document(note("b", "a")).await.unwrap());
    assert!(a.companion_size_bytes.is_none() && a.companion_note.contains("could not run its readers"), "{a:?}");
    let first = client.documents("b", "").await.unwrap();
    let second = client.documents("b", &first.next_page_token).await.unwrap();
    assert_eq!((first.files, second.files, second.next_page_token), (vec![a], vec![z], String::new()));
}
