declare module "*.lzma" {
  const bytes: Uint8Array<ArrayBuffer>;
  export default bytes;
}
