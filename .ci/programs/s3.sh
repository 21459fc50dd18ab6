# Servers for S3 ledgers: MinIO honours conditional writes, and Garage ignores them.
from_conda s3 minio-server garage
on_path s3/bin/minio s3/bin/garage
