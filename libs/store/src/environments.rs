//! Named environments, and the builds that are still wanted. Each change is on disk when it returns.

use sqlx::{AnyConnection, Connection, Row, any::AnyRow};

use crate::{Action, Attribution, EnvironmentId, Store, StoreError, TenantId, error::without_nul};

macro_rules! select_environments {
    ($rest:literal) => {
        concat!(
            "SELECT id, tenant_id, name, description, python_request, python_version, requirements, packages, \
             build_digest, create_time, update_time, revision",
            $rest
        )
    };
}

/// An environment, without its lock, which is large.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Environment {
    /// Tells it from a later one with its name.
    pub id: EnvironmentId,
    /// Whose it is.
    pub tenant: TenantId,
    /// No other of the tenant's has it.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// The version of Python that was asked for. It may be partial or empty.
    pub python_request: String,
    /// The version of Python that its build has.
    pub python_version: String,
    /// What was asked for. None may hold a line break.
    pub requirements: Vec<String>,
    /// The name and version of everything installed. Neither may hold white space.
    pub packages: Vec<(String, String)>,
    /// The build that it stands for.
    pub build_digest: String,
    /// When it was created.
    pub create_time: i64,
    /// When it last changed.
    pub update_time: i64,
    /// How often it has changed.
    pub revision: i64,
}

/// What came of creating an environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Created {
    /// It is committed.
    New,
    /// The tenant has one with that name.
    NameTaken,
    /// The tenant has as many as it may.
    TooMany,
}

impl Environment {
    fn from_row(row: &AnyRow) -> Result<Self, StoreError> {
        let (requirements, packages): (String, String) = (row.try_get("requirements")?, row.try_get("packages")?);
        let package = |line: &str| match line.split_once(' ') {
            Some((name, version)) => Ok((name.to_owned(), version.to_owned())),
            None => Err(StoreError::Unreadable(format!("the package {line:?}"))),
        };
        Ok(Self {
            id: EnvironmentId(row.try_get("id")?),
            tenant: TenantId(row.try_get("tenant_id")?),
            name: row.try_get("name")?,
            description: row.try_get("description")?,
            python_request: row.try_get("python_request")?,
            python_version: row.try_get("python_version")?,
            requirements: requirements.lines().map(str::to_owned).collect(),
            packages: packages.lines().map(package).collect::<Result<_, _>>()?,
            build_digest: row.try_get("build_digest")?,
            create_time: row.try_get("create_time")?,
            update_time: row.try_get("update_time")?,
            revision: row.try_get("revision")?,
        })
    }

    /// Runs a statement that numbers its parameters in this order. False if it wrote no row.
    async fn write(&self, connection: &mut AnyConnection, sql: &'static str, lock: &str) -> Result<bool, StoreError> {
        let packages: String = self.packages.iter().map(|(name, version)| format!("{name} {version}\n")).collect();
        let written = sqlx::query(sql)
            .bind(self.id.as_str())
            .bind(self.tenant.as_str())
            .bind(without_nul("the environment's name", &self.name)?)
            .bind(without_nul("description", &self.description)?)
            .bind(without_nul("python_version", &self.python_request)?)
            .bind(self.python_version.as_str())
            .bind(without_nul("requirements", &self.requirements.join("\n"))?)
            .bind(packages)
            .bind(self.build_digest.as_str())
            .bind(self.create_time)
            .bind(self.update_time)
            .bind(self.revision)
            .bind(without_nul("lock", lock)?)
            .execute(connection)
            .await?;
        Ok(written.rows_affected() == 1)
    }

    async fn retire_build(&self, connection: &mut AnyConnection, time: i64) -> Result<(), StoreError> {
        let upsert = sqlx::query(
            "INSERT INTO retired_builds (build_digest, retire_time) VALUES ($1, $2) \
             ON CONFLICT (build_digest) DO UPDATE SET retire_time = $2",
        );
        upsert.bind(self.build_digest.as_str()).bind(time).execute(connection).await?;
        Ok(())
    }
}

impl Store {
    /// Adds an environment, unless its name is taken or its tenant has `most` already.
    pub async fn create_environment(
        &self,
        environment: &Environment,
        lock: &str,
        most: u32,
        by: &Attribution,
    ) -> Result<Created, StoreError> {
        let tenant = &environment.tenant;
        let mut connection = self.database.flushing_writer().await?;
        let mut transaction = connection.begin().await?;
        // Locks the tenant's row, so that two creations cannot both count the same last place as free.
        let turn = sqlx::query("UPDATE tenants SET revision = revision WHERE id = $1").bind(tenant.as_str());
        turn.execute(&mut *transaction).await?;
        let count = sqlx::query_scalar("SELECT COUNT(*) FROM environments WHERE tenant_id = $1").bind(tenant.as_str());
        let count: i64 = count.fetch_one(&mut *transaction).await?;

        let insert = "INSERT INTO environments (id, tenant_id, name, description, python_request, python_version, \
                      requirements, packages, build_digest, create_time, update_time, revision, lock_text) \
                      VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) ON CONFLICT DO NOTHING";
        let created = if count >= i64::from(most) {
            Created::TooMany
        } else if environment.write(&mut transaction, insert, lock).await? {
            by.log(&mut transaction, tenant, Action::CreateEnvironment, environment.id.as_str()).await?;
            Created::New
        } else {
            Created::NameTaken
        };
        transaction.commit().await?;
        Ok(created)
    }

    /// One of a tenant's environments.
    pub async fn environment(&self, tenant: &TenantId, name: &str) -> Result<Option<Environment>, StoreError> {
        let query = sqlx::query(select_environments!(" FROM environments WHERE tenant_id = $1 AND name = $2"))
            .bind(tenant.as_str())
            .bind(without_nul("the environment's name", name)?);
        query.fetch_optional(&self.database.readers).await?.as_ref().map(Environment::from_row).transpose()
    }

    /// The same, with the lock of that revision.
    pub async fn environment_and_lock(
        &self,
        tenant: &TenantId,
        name: &str,
    ) -> Result<Option<(Environment, String)>, StoreError> {
        let row = sqlx::query(select_environments!(", lock_text FROM environments WHERE tenant_id = $1 AND name = $2"))
            .bind(tenant.as_str())
            .bind(without_nul("the environment's name", name)?)
            .fetch_optional(&self.database.readers)
            .await?;
        row.map(|row| Ok((Environment::from_row(&row)?, row.try_get("lock_text")?))).transpose()
    }

    /// Up to `limit` of a tenant's environments in the order of their names, starting past `after`.
    pub async fn environments(
        &self,
        tenant: &TenantId,
        after: &str,
        limit: u32,
    ) -> Result<Vec<Environment>, StoreError> {
        let query =
            select_environments!(" FROM environments WHERE tenant_id = $1 AND name > $2 ORDER BY name LIMIT $3");
        let query = sqlx::query(query)
            .bind(tenant.as_str())
            .bind(without_nul("the environment's name", after)?)
            .bind(i64::from(limit));
        query.fetch_all(&self.database.readers).await?.iter().map(Environment::from_row).collect()
    }

    /// Replaces `old` with `new`, which is a changed copy of it. It is false, and nothing changes, if the environment
    /// has been changed or deleted since `old` was read.
    pub async fn replace_environment(
        &self,
        old: &Environment,
        new: &Environment,
        lock: &str,
        by: &Attribution,
    ) -> Result<bool, StoreError> {
        let update = "UPDATE environments SET description = $4, python_request = $5, python_version = $6, \
                      requirements = $7, packages = $8, build_digest = $9, update_time = $11, revision = $12 + 1, \
                      lock_text = $13 \
                      WHERE id = $1 AND tenant_id = $2 AND name = $3 AND create_time = $10 AND revision = $12";
        let mut connection = self.database.flushing_writer().await?;
        let mut transaction = connection.begin().await?;
        let replaced = new.write(&mut transaction, update, lock).await?;
        if replaced {
            old.retire_build(&mut transaction, by.time).await?;
            by.log(&mut transaction, &old.tenant, Action::UpdateEnvironment, old.id.as_str()).await?;
        }
        transaction.commit().await?;
        Ok(replaced)
    }

    /// False, and nothing changes, if the environment has been changed or deleted since it was read.
    pub async fn delete_environment(&self, environment: &Environment, by: &Attribution) -> Result<bool, StoreError> {
        let id = environment.id.as_str();
        let mut connection = self.database.flushing_writer().await?;
        let mut transaction = connection.begin().await?;
        let delete = sqlx::query("DELETE FROM environments WHERE id = $1 AND revision = $2");
        let deleted = delete.bind(id).bind(environment.revision).execute(&mut *transaction).await?.rows_affected() == 1;
        if deleted {
            environment.retire_build(&mut transaction, by.time).await?;
            by.log(&mut transaction, &environment.tenant, Action::DeleteEnvironment, id).await?;
        }
        transaction.commit().await?;
        Ok(deleted)
    }

    /// The digest of every build that an environment, an unfinished execution or an active mission names, or that an
    /// environment named at `since` or later. It is one statement, so a build that passes from one to another is not
    /// missed.
    pub async fn wanted_builds(&self, since: i64) -> Result<Vec<String>, StoreError> {
        let query = sqlx::query_scalar(
            "SELECT build_digest FROM environments \
             UNION SELECT build_digest FROM executions WHERE end_time IS NULL \
             UNION SELECT build_digest FROM missions WHERE end_time IS NULL \
             UNION SELECT build_digest FROM retired_builds WHERE retire_time >= $1",
        );
        Ok(query.bind(since).fetch_all(&self.database.readers).await?)
    }

    /// Forgets the builds that were retired before this time.
    pub async fn forget_retired_builds(&self, before: i64) -> Result<(), StoreError> {
        let delete = sqlx::query("DELETE FROM retired_builds WHERE retire_time < $1");
        delete.bind(before).execute(&self.database.writers).await?;
        Ok(())
    }
}
